"""`tool_call`: one call, which must succeed or must be refused."""

from ghostlab_discovery.cases import upstream
from ghostlab_discovery.cases.context import CaseContext, CaseFailedError, CaseSkippedError
from ghostlab_discovery.history import PastCall
from ghostlab_discovery.reach.calling import call_as_given
from ghostlab_discovery.reach.ownership import is_guarded
from ghostlab_discovery.replies.faults import CallPurpose
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.trials import CallTrial
from ghostlab_discovery.values.words import as_typed
from ghostlab_formats.checks.finding_kinds import behaviour
from ghostlab_formats.checks.findings import tool_place
from ghostlab_formats.document import JsonObject
from ghostlab_formats.jobs.plan import Case
from ghostlab_formats.jobs.steps import Step
from ghostlab_mcp.steps.asserting import mismatches


async def run(context: CaseContext) -> str:
    execution, tool = context.case.execution, context.tool()
    context.require_approval(tool)
    if execution.expect and execution.expect.graceful_error:
        return await _must_be_refused(context, tool, execution.arguments or {})
    if has_given_arguments(context.case):
        return await _call_as_given(context, tool, execution.arguments or {})
    call = await context.planned_call(tool) or context.require_call(tool, await context.working.first(tool))
    context.keep(call, must_succeed=call.succeeded)
    context.record(call)
    if tool.reads and not tool.input.properties and upstream.can_be_played(context, call):
        await upstream.play_failures(context, call)  # Such a tool has no other case.
    if not call.succeeded:
        context.skip_as_unreached(tool, call)
    sent, planned = (context.trials.quote(as_typed(each), 200) for each in (call.arguments, execution.arguments))
    is_replaced = execution.arguments and call.arguments != execution.arguments
    return f"Called with {sent}" + (f", in place of the plan's guess {planned}" if is_replaced else "")


def has_given_arguments(case: Case) -> bool:
    """Whether they are the user's, or a fixture's. The planner's own are a guess, which the lab may better."""
    execution = case.execution
    if execution.type not in ("tool_call", "host_smoke") or not execution.tool:
        return False
    if execution.assertions or case.is_the_users_own:
        return bool(execution.assertions) or execution.arguments is not None
    return execution.source == "fixture"


async def _call_as_given(context: CaseContext, tool: Tool, arguments: JsonObject) -> str:
    call = await call_as_given(context.server, tool, arguments)
    trial = call.trial
    context.keep(call, must_succeed=True)
    context.trials.record(trial.exchange)
    if call.succeeded:
        _check_assertions(context, tool, trial)
    elif not trial.is_faulty and trial.reading != "lost":
        _report_refusal(context, tool, call)
    return f"Called with {context.trials.quote(as_typed(arguments), 200)}"


def _report_refusal(context: CaseContext, tool: Tool, call: PastCall) -> None:
    exchange = call.trial.exchange
    context.skip_if_beyond_the_lab(tool, call)
    if exchange.succeeded and call.trial.reading == "doubtful" and context.case.execution.assertions:
        _check_assertions(context, tool, call.trial)
    elif call.trial.reading == "doubtful":
        raise CaseSkippedError(
            "needs_fixture", f"{tool.name} says that it did nothing ({context.said(call)}).", "Correct its fixture."
        )
    else:
        context.trials.report(behaviour.CALL_REFUSED.at(tool_place(tool.name), exchange.text), exchange)


async def _must_be_refused(context: CaseContext, tool: Tool, arguments: JsonObject) -> str:
    if is_guarded(context.server, tool) and not context.case.is_the_users_own and (arguments or not tool.creates):
        raise CaseSkippedError(
            "not_applicable", "A live target that took this call could change what is not the run's."
        )
    if not arguments and tool.required and all(map(tool.has_default, tool.required)):
        raise CaseSkippedError("not_applicable", f"Each required parameter of {tool.name} has a default.")
    breaks_schema = tool.input.rejects(arguments)
    intent = CallPurpose("refusal" if breaks_schema else "answer", what=f"the arguments {as_typed(arguments)}")
    trial = await context.trials.call(tool, arguments, intent)
    if trial.reading == "success" and trial.exchange.upstream.is_played and not context.case.is_the_users_own:
        raise CaseSkippedError("not_applicable", f"{tool.name} left the arguments to its API, which the lab plays.")
    if trial.reading == "success" and not trial.is_faulty:
        raise CaseFailedError(f"{tool.name} should have refused {as_typed(arguments)}, and it succeeded.")
    if trial.exchange.why_not_served:
        raise CaseSkippedError(
            "not_applicable", f"{tool.name} did not look at the arguments.", trial.exchange.why_not_served
        )
    _check_assertions(context, tool, trial)
    return f"Refused: {context.trials.quote(' '.join(trial.exchange.text.split()), 200)}"


def _check_assertions(context: CaseContext, tool: Tool, trial: CallTrial) -> None:
    execution = context.case.execution
    step = Step(tool=tool.name, arguments=execution.arguments or {}, expect="answer", assertions=execution.assertions)
    for mismatch in mismatches(execution.assertions, trial.exchange):
        finding = mismatch.finding(tool_place(tool.name))
        context.trials.report(finding.model_copy(update={"frames": trial.exchange.frames, "steps": [step.to_data()]}))
