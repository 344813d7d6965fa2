"""Scenarios for a profile, checked against its real tools."""

from functools import partial
from typing import Literal

from pydantic import Field

from ghostlab_formats.conversations.dataset import nearly_the_same, wording
from ghostlab_formats.conversations.persona import Persona
from ghostlab_formats.conversations.scenario import Scenario, Text
from ghostlab_formats.document import Document, JsonObject
from ghostlab_formats.ids import file_stems
from ghostlab_formats.jobs.profile import Profile
from ghostlab_formats.jobs.prompts import fill
from ghostlab_formats.text.wording import some
from ghostlab_models import Model
from ghostlab_models.schemas import MOST_ITEMS, exactly, narrowed, one_of
from ghostlab_planner.generation import prompts
from ghostlab_planner.generation.end_states import ReadDraft, end_state_of
from ghostlab_planner.generation.profiles import digest
from ghostlab_planner.generation.rounds import DraftRounds
from ghostlab_wire.v1.planner import WriteScenariosRequest, WriteScenariosResponse

_FEWEST_TURNS, _MOST_TURNS = 2, 8
_MOST_CRITERIA = 4


class ScenarioDraft(Document):
    id: str = Field(default="", description="A few words in kebab-case.")
    title: Text
    intent: Literal["happy_path", "edge_case", "adversarial"]
    persona: str
    goal: Text
    opening_message: Text
    max_turns: int
    success_criteria: list[Text] = Field(min_length=1)
    failure_signals: list[str] = Field(default_factory=list)
    exercises: list[str] = Field(default_factory=list)
    end_state: list[ReadDraft] = Field(default_factory=list)

    def scenario(self, profile: Profile) -> Scenario:
        turns = min(max(self.max_turns, _FEWEST_TURNS), _MOST_TURNS)
        scenario = Scenario.model_validate(self.to_data() | {"id": self.id or self.title, "max_turns": turns})
        if self.intent == "happy_path":
            steps = end_state_of(self.end_state, self.opening_message, self.exercises, profile)
            scenario.expected_outcome.end_state = steps
        return scenario


class ScenarioDrafts(Document):
    scenarios: list[ScenarioDraft]


async def write_scenarios(model: Model, request: WriteScenariosRequest) -> WriteScenariosResponse:
    if request.briefs:
        return _finished(request.profile, await _one_for_each_brief(model, request), [])

    async def ask(missing: int, feedback: str) -> list[Scenario]:
        prompt = f"{_prompt(request, missing)}\n\n{prompts.MIX_OF_INTENTS}{feedback}"
        drafts = await model.document(
            prompt, ScenarioDrafts, prompts.INSTRUCTIONS, json_schema=_schema(request, missing)
        )
        return [draft.scenario(request.profile) for draft in drafts.scenarios]

    rounds = DraftRounds[Scenario]("scenarios", request.count, lambda each: each.title, partial(_objection, request))
    await rounds.gather(ask)
    return _finished(request.profile, rounds.kept, rounds.notes)


async def _one_for_each_brief(model: Model, request: WriteScenariosRequest) -> list[Scenario]:
    def check(drafts: ScenarioDrafts) -> None:
        if len(drafts.scenarios) != len(request.briefs):
            raise ValueError(f"it has {len(drafts.scenarios)} scenarios for {len(request.briefs)} briefs")

    briefs = "\n".join(f"{number}. {brief}" for number, brief in enumerate(request.briefs, 1))
    prompt = f"{_prompt(request, len(request.briefs))}\n\n{fill(prompts.BRIEFS, briefs=briefs)}"
    schema = _schema(request, len(request.briefs))
    drafts = await model.document(prompt, ScenarioDrafts, prompts.INSTRUCTIONS, check, json_schema=schema)
    return [draft.scenario(request.profile) for draft in drafts.scenarios]


def _schema(request: WriteScenariosRequest, count: int) -> JsonObject:
    tools, reads = request.profile.tools, request.profile.state_surfaces.read
    return narrowed(
        ScenarioDrafts,
        scenarios=exactly(count),
        max_turns={"minimum": _FEWEST_TURNS, "maximum": _MOST_TURNS},
        success_criteria={"maxItems": _MOST_CRITERIA},
        failure_signals={"maxItems": _MOST_CRITERIA},
        end_state={"maxItems": _MOST_CRITERIA if reads else 0},
        tool=one_of(reads),
        exercises={"items": one_of(tools), "maxItems": min(len(tools), MOST_ITEMS)},
    )


def _prompt(request: WriteScenariosRequest, count: int) -> str:
    return request.prompts.render(
        "scenario_gen",
        prompts.SCENARIOS,
        n=count,
        profile_digest=digest(request.profile),
        persona_section=_introduction(request.persona) if request.persona else "Invent a different person for each.",
        persona_field_help="this person's situation today." if request.persona else "who the person is, in a sentence.",
    )


def _introduction(persona: Persona) -> str:
    details = [*persona.traits, *(f"{key}: {value}" for key, value in persona.context.items())]
    return "\n- ".join([f"The person is always {persona.name}. {persona.summary}", *details])


def _objection(request: WriteScenariosRequest, scenario: Scenario, kept: list[Scenario]) -> str | None:
    invented = sorted(set(scenario.exercises).difference(request.profile.tools))
    if invented and request.profile.target_type == "mcp":
        return f"needs tools that do not exist ({some(invented)}); the tools are {some(request.profile.tools, most=50)}"
    twin = next((each for each in (*request.unlike, *kept) if nearly_the_same(wording(each), wording(scenario))), None)
    return f"repeats '{twin.title}'" if twin else None


def _finished(profile: Profile, scenarios: list[Scenario], notes: list[str]) -> WriteScenariosResponse:
    tools = set(profile.tools)
    for scenario, stem in zip(scenarios, file_stems((each.id for each in scenarios), "scenario"), strict=True):
        scenario.id = stem
        scenario.exercises = [tool for tool in dict.fromkeys(scenario.exercises) if tool in tools]
    return WriteScenariosResponse(scenarios=scenarios, notes=notes)
