"""A profile: the facts come from the inventory, and only their meaning from the model."""

from collections import defaultdict

from pydantic import Field

from ghostlab_formats.agents.agent import Agent
from ghostlab_formats.document import Document, JsonObject
from ghostlab_formats.jobs.plan import family
from ghostlab_formats.jobs.profile import AgentProfile, Category, Gaps, Profile, StateSurfaces, Workflow
from ghostlab_formats.reports.results import excerpt
from ghostlab_formats.targets.inventory import Inventory, input_schema
from ghostlab_formats.text.wording import some
from ghostlab_models import Model
from ghostlab_models.schemas import MOST_ITEMS, narrowed, one_of
from ghostlab_planner.generation import prompts
from ghostlab_wire.v1.planner import WriteProfileRequest, WriteProfileResponse

MOST_TOOLS_SHOWN = 200
_MOST_WORKFLOWS = 6
_LONGEST_SUMMARY = 300
_LONGEST_INSTRUCTIONS = 12_000


class ProfileDraft(Document):
    domain_summary: str = Field(min_length=1)
    categories: list[Category] = Field(default_factory=list)
    workflows: list[Workflow] = Field(default_factory=list)


async def write_profile(model: Model, request: WriteProfileRequest) -> WriteProfileResponse:
    profile = _facts(request.inventory)
    if request.agent:
        return await _of_an_agent(model, request, request.agent, profile)
    families = ", ".join(list(profile.taxonomy)[:MOST_TOOLS_SHOWN]) or "none"
    prompt = request.prompts.render("profile", prompts.PROFILE, digest=digest(profile), families=families)
    schema = narrowed(
        ProfileDraft,
        categories={"maxItems": len(profile.taxonomy) or MOST_ITEMS},
        key=one_of(list(profile.taxonomy)),
        workflows={"maxItems": min(len(profile.tools) or _MOST_WORKFLOWS, _MOST_WORKFLOWS)},
        steps={"items": one_of(profile.tools)},
    )
    draft = await model.document(prompt, ProfileDraft, prompts.INSTRUCTIONS, json_schema=schema)
    profile.domain_summary = draft.domain_summary
    profile.categories = [each for each in draft.categories if each.key in profile.taxonomy or not profile.taxonomy]
    tools = set(profile.tools)
    profile.workflows = [each for each in draft.workflows if not tools or tools.issuperset(each.steps)]
    invented = [each.name for each in draft.workflows if each not in profile.workflows]
    notes = [f"Left out workflows whose steps are not all real tools: {some(invented)}."] if invented else []
    return WriteProfileResponse(profile=profile, notes=notes)


async def _of_an_agent(
    model: Model, request: WriteProfileRequest, agent: Agent, profile: Profile
) -> WriteProfileResponse:
    profile.mcp, profile.target_type = agent.name or agent.id or profile.mcp, "agent"
    texts = dict.fromkeys(filter(None, (agent.description, agent.instructions, profile.instructions)))
    profile.instructions = "\n\n".join(texts)
    prompt = request.prompts.render("agent_profile", prompts.AGENT_PROFILE, digest=digest(profile))
    about = await model.document(prompt, AgentProfile, prompts.INSTRUCTIONS, json_schema=narrowed(AgentProfile))
    risks = [f"A risk: {each.risk} ({each.why})" for each in about.risk_surface]
    refusals = [f"Out of scope: {each}" for each in about.out_of_scope]
    profile.domain_summary = "\n".join([about.purpose, f"It serves: {about.audience}", *risks, *refusals])
    profile.workflows = about.workflows
    return WriteProfileResponse(profile=profile, agent_profile=about)


def digest(profile: Profile) -> str:
    """The profile as prompts show it."""
    tools, writing = profile.tools, set(profile.state_surfaces.write)
    lines = [
        f"- {name}{profile.tool_summaries.get(name, '')}{' [may change data]' * (name in writing)}"
        for name in tools[:MOST_TOOLS_SHOWN]
    ]
    if len(tools) > MOST_TOOLS_SHOWN:
        lines.append(f"and {len(tools) - MOST_TOOLS_SHOWN:,} more")
    parts = {
        "Name": f"{profile.mcp} ({profile.target_type})",
        "Purpose": profile.domain_summary,
        "Its own instructions": excerpt(profile.instructions, _LONGEST_INSTRUCTIONS),
        "Tools": "\n".join(lines),
        "Scripts": some(map(str, profile.scripts), most=30),
        "Workflows": "\n".join(f"- {each.name}: {', '.join(each.steps)}" for each in profile.workflows),
        "Mentioned, but not there": ", ".join(profile.gaps.missing_referenced_tools),
    }
    return "\n\n".join(f"{title}:\n{text}" for title, text in parts.items() if text)


def _facts(inventory: Inventory) -> Profile:
    tools = inventory.tools_by_name()
    taxonomy, surfaces = defaultdict(list), StateSurfaces()
    for name, tool in tools.items():
        taxonomy[family(name)].append(name)
        hints = tool.get("annotations")
        (surfaces.read if isinstance(hints, dict) and hints.get("readOnlyHint") is True else surfaces.write).append(
            name
        )
    skill = inventory.capabilities if inventory.is_skill else {}
    return Profile(
        mcp=inventory.server_label,
        target_type="skill" if inventory.is_skill else "mcp",
        instructions=inventory.instructions or "",
        taxonomy=taxonomy,
        state_surfaces=surfaces,
        gaps=Gaps(missing_referenced_tools=sorted({reference.referenced for reference in inventory.lint})),
        counts={"tools": len(tools), "resources": len(inventory.resources), "prompts": len(inventory.prompts)},
        files=skill.get("files", []),
        scripts=skill.get("scripts", []),
        tool_summaries={name: _summary(tool) for name, tool in tools.items()},
    )


def _summary(tool: JsonObject) -> str:
    params = input_schema(tool).get("properties")
    description = " ".join(str(tool.get("description") or "").split())
    return f"({some(params, most=12) if isinstance(params, dict) else ''}): {description[:_LONGEST_SUMMARY]}"
