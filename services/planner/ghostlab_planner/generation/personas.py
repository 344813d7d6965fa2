"""Personas for a profile."""

from typing import Literal

from pydantic import Field

from ghostlab_formats.conversations.persona import Persona
from ghostlab_formats.conversations.scenario import Text
from ghostlab_formats.document import Document
from ghostlab_formats.ids import file_stems
from ghostlab_models import Model
from ghostlab_models.schemas import exactly, narrowed
from ghostlab_planner.generation import prompts
from ghostlab_planner.generation.rounds import DraftRounds
from ghostlab_wire.v1.planner import WritePersonasRequest, WritePersonasResponse

Level = Literal["Low", "Moderate", "High"]


class Dimensions(Document):
    """The same few for every persona, so that reports have segments to compare."""

    tech_comfort: Level | None = None
    domain_knowledge: Level | None = None
    patience: Level | None = None


class Fact(Document):
    key: str
    value: str


class PersonaDraft(Document):
    id: str = Field(default="", description="A few words in kebab-case.")
    name: Text
    summary: Text
    traits: list[str] = Field(default_factory=list)
    # Providers' strict modes allow no object with free keys.
    context: list[Fact] = Field(default_factory=list)
    dimensions: Dimensions = Field(default_factory=Dimensions)


class PersonaDrafts(Document):
    personas: list[PersonaDraft]


async def write_personas(model: Model, request: WritePersonasRequest) -> WritePersonasResponse:
    profile = request.profile
    categories = "\n".join(f"- {each.label or each.key}: {each.description}" for each in profile.categories)
    about = {"mcp": profile.mcp, "domain_summary": profile.domain_summary, "categories": categories}

    async def ask(missing: int, feedback: str) -> list[PersonaDraft]:
        prompt = request.prompts.render("persona_gen", prompts.PERSONAS, n=missing, **about)
        schema = narrowed(PersonaDrafts, personas=exactly(missing))
        return (
            await model.document(prompt + feedback, PersonaDrafts, prompts.INSTRUCTIONS, json_schema=schema)
        ).personas

    rounds = DraftRounds[PersonaDraft]("personas", request.count, lambda draft: draft.name, _objection)
    await rounds.gather(ask)
    ids = file_stems((draft.id or draft.name for draft in rounds.kept), "persona")
    return WritePersonasResponse(personas=list(map(_persona, ids, rounds.kept)), notes=rounds.notes)


def _objection(draft: PersonaDraft, kept: list[PersonaDraft]) -> str | None:
    return "repeats another" if any(draft.summary.casefold() == each.summary.casefold() for each in kept) else None


def _persona(persona_id: str, draft: PersonaDraft) -> Persona:
    context = {fact.key: fact.value for fact in draft.context}
    return Persona(
        id=persona_id,
        name=draft.name,
        summary=draft.summary,
        traits=draft.traits,
        context=context,
        dimensions=draft.dimensions.model_dump(exclude_none=True),
    )
