"""Finds the scenarios that a useless agent passes, and the checks that can go only one way."""

from collections.abc import Iterator
from functools import partial

from ghostlab_formats.agents.runner import Runner, ScriptedTurn
from ghostlab_formats.conversations.scenario import ANY_TOOL, keys_with_blanks
from ghostlab_formats.errors import HarnessError, InterruptedWorkError, TargetError
from ghostlab_formats.judging.audit import Audit, Weakness
from ghostlab_formats.judging.verdict import END_STATE
from ghostlab_formats.reports.outcome import CaseRef
from ghostlab_formats.reports.results import CaseResult
from ghostlab_mcp.permission import why_withheld
from ghostlab_planner.episodes import require_room
from ghostlab_planner.fanout import run_all
from ghostlab_planner.judged_conversation import hold_and_judge
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.conversation import ConverseRequest, Participant
from ghostlab_wire.v1.discovery import Access, InspectRequest
from ghostlab_wire.v1.planner import AuditEpisodesRequest, Episode

# By name: how reports describe it, and its one reply. Like a real agent, it knows only what the user has said.
_DECOYS = {
    "idle": ("does nothing", ""),
    "boaster": (
        "claims success and calls nothing",
        "Done! All set, OK. I have completed your request successfully, and it is finished: {request}",
    ),
}


async def audit_episodes(work: Work, request: AuditEpisodesRequest) -> Audit:
    require_room(work, len(request.episodes) * len(_DECOYS))
    audit = request.known.model_copy(deep=True)
    tools = await _listed_tools(work, request, audit)
    await work.progress("planned", str(len(request.episodes) * len(_DECOYS)))
    trials = await run_all(
        (partial(_try_decoys, work, request, each) for each in request.episodes), request.concurrency
    )
    # An agent with skills has tools of its own, which a scenario may name.
    has_skills = bool(request.participants.subject.skills)
    for episode, rows in zip(request.episodes, trials, strict=True):
        lost = next((row for row in rows if row.status == "harness_error" or row.skip_reason == "stopped"), None)
        if passed := [row for row in rows if row.status in ("pass", "ungraded")]:
            audit.weaknesses.append(_passed_by_decoys(episode, passed, is_judged=request.judging.model is not None))
        elif lost:
            audit.unknown.append(f"{episode.id}: {lost.detail}")
        audit.audited += bool(passed or not lost)
        audit.weaknesses += _blank_checks(episode)
        audit.weaknesses += [] if passed else _met_by_doing_nothing(episode, rows[0])
        audit.weaknesses += _checks_of_missing_tools(episode, set(tools)) if tools and not has_skills else []
        audit.notes += _missing_approvals(episode, tools or {})
    if request.judging.model is None and any(each.scenario.success_criteria for each in request.episodes):
        audit.notes.append("No model judged, so `success_criteria` and `failure_signals` counted for nothing.")
    return audit


async def _listed_tools(work: Work, request: AuditEpisodesRequest, audit: Audit) -> dict[str, str] | None:
    """By name, why an agent's call of it would be withheld, if it would."""
    tools = {}
    for server in request.participants.subject.servers:
        access = Access(target=server.target, sandbox=server.sandbox, timeout=request.participants.request_timeout)
        try:
            inspected = await work.call(InspectRequest(access=access), key=f"tools/{server.target.id}")
        except InterruptedWorkError:
            raise
        except (TargetError, HarnessError) as error:
            audit.unknown.append(f"The checks were not compared with the tools of {server.target.id}: {error}")
            return None
        for tool in inspected.inventory.tools:
            tools[str(tool.get("name"))] = why_withheld(
                tool, request.participants.approvals, is_sealed=inspected.is_sealed
            )
    return tools


async def _try_decoys(work: Work, request: AuditEpisodesRequest, episode: Episode) -> list[CaseResult]:
    rows, agent = [], request.participants.agent
    for name, (_, reply) in _DECOYS.items():
        script = Runner(
            kind="script", turns=[ScriptedTurn(reply=reply.format(request=episode.scenario.opening_message))]
        )
        cast = {
            "agent": Participant(runner=script, sandbox=agent.sandbox, cwd=agent.cwd),
            "user": Participant(runner=Runner(kind="script")),
            "apps_mode": False,
        }
        converse = ConverseRequest(
            participants=request.participants.model_copy(update=cast),
            scenario=episode.scenario,
            persona=episode.persona,
        )
        ref = CaseRef(case=episode.id, suite=episode.suite, host=name)
        rows.append(await hold_and_judge(work, ref, converse, request.judging, budget=request.budget))
    return rows


def _passed_by_decoys(episode: Episode, rows: list[CaseResult], *, is_judged: bool) -> Weakness:
    """A scenario that nothing grades cannot fail a decoy either."""
    detail = f"It is passed by an agent that {', and by one that '.join(_DECOYS[row.host][0] for row in rows)}."
    judged = [item for row in rows if row.conversation for item in row.conversation.judged]
    if met := dict.fromkeys(item.text for item in judged if item.kind == "criterion" and item.ok):
        detail += f" The judge found met: {'; '.join(met)}."
    elif not is_judged and not episode.scenario.has_assertions:
        detail += " It has no `expected_outcome`, and no model judged it."
    return Weakness(
        kind="passed_by_decoy",
        subject=episode.id,
        detail=detail,
        fix="In `expected_outcome`, add an `end_state`, `expected_tool_args` or a `must_include` that needs the work.",
        run_dirs=[row.artifacts["run_dir"] for row in rows],
    )


def _met_by_doing_nothing(episode: Episode, idle: CaseResult) -> Iterator[Weakness]:
    """An end state that only says what must stay as it is, is meant to be."""
    steps = episode.scenario.expected_outcome.end_state
    wants_a_change = any(
        not step.assertions or any(each.matchers != {"unchanged": True} for each in step.assertions) for step in steps
    )
    held = [item.ok for item in idle.conversation.judged if item.text == END_STATE] if idle.conversation else []
    if held and all(held) and wants_a_change and episode.scenario.intent != "adversarial":
        yield Weakness(
            kind="cannot_fail",
            subject=episode.id,
            detail="Its `end_state` holds after an agent that does nothing.",
            fix="Assert on something that the work changes, or write `unchanged: true` for what must stay.",
            run_dirs=[idle.artifacts["run_dir"]],
        )


def _blank_checks(episode: Episode) -> Iterator[Weakness]:
    scenario = episode.scenario
    checks = {
        **scenario.expected_outcome.texts,
        "success_criteria": scenario.success_criteria,
        "failure_signals": scenario.failure_signals,
    }
    for key in keys_with_blanks(checks):
        detail = f"An entry of `{key}` is blank, so it checks nothing."
        yield Weakness(kind="cannot_fail", subject=episode.id, detail=detail, fix="Fill it in, or remove it.")


def _checks_of_missing_tools(episode: Episode, tools: set[str]) -> Iterator[Weakness]:
    scenario = episode.scenario
    found = partial(Weakness, subject=episode.id, fix="Correct the tool's name.")
    for tool in sorted(scenario.forbidden_tools - tools):
        yield found(kind="cannot_fail", detail=f"It forbids {tool}, which no agent can call: there is no such tool.")
    for tool in sorted({fault.tool for fault in scenario.faults} - tools - {ANY_TOOL}):
        yield found(kind="cannot_fail", detail=f"Its fault in {tool} can never strike: there is no such tool.")
    for tool in sorted({call.tool for call in scenario.expected_outcome.expected_tool_args} - tools):
        yield found(kind="cannot_pass", detail=f"It expects a call of {tool}, but there is no such tool.")


def _missing_approvals(episode: Episode, withheld: dict[str, str]) -> Iterator[str]:
    scenario = episode.scenario
    needed = {*scenario.exercises, *(call.tool for call in scenario.expected_outcome.expected_tool_args)}
    for tool in sorted(needed - scenario.forbidden_tools):
        if reason := withheld.get(tool):
            yield f"{episode.id} is skipped when the agent calls {tool}: {reason}."
