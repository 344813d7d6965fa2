"""`tool_call`: one call, which must succeed or must be refused."""

from ghostlab_discovery.cases.examination import CaseFailedError, CaseSkippedError, Examination
from ghostlab_discovery.history import Call
from ghostlab_discovery.reach.calling import call_as_given
from ghostlab_discovery.reach.ownership import is_guarded
from ghostlab_discovery.replies.faults import Intent
from ghostlab_discovery.sequences.asserting import mismatches
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.trials import Trial
from ghostlab_discovery.values.words import as_typed
from ghostlab_formats.document import JsonObject
from ghostlab_formats.finding_kinds import behaviour
from ghostlab_formats.findings import tool_place
from ghostlab_formats.plan import Case
from ghostlab_formats.steps import Step


async def run(exam: Examination) -> str:
    execution, tool = exam.case.execution, exam.tool()
    exam.require_approval(tool)
    if execution.expect and execution.expect.graceful_error:
        return await _must_be_refused(exam, tool, execution.arguments or {})
    if has_given_arguments(exam.case):
        return await _call_as_given(exam, tool, execution.arguments or {})
    call = await exam.planned_call(tool) or exam.require_call(tool, await exam.working.first(tool))
    exam.keep(call, must_succeed=call.succeeded)
    exam.record(call)
    if not call.succeeded:
        exam.skip_as_unreached(tool, call)
    sent, planned = (exam.trials.quote(as_typed(each), 200) for each in (call.arguments, execution.arguments))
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


async def _call_as_given(exam: Examination, tool: Tool, arguments: JsonObject) -> str:
    call = await call_as_given(exam.server, tool, arguments)
    trial = call.trial
    exam.keep(call, must_succeed=True)
    exam.trials.record(trial.exchange)
    if call.succeeded:
        _check_assertions(exam, tool, trial)
    elif not trial.is_faulty and trial.reading != "lost":
        _report_refusal(exam, tool, call)
    return f"Called with {exam.trials.quote(as_typed(arguments), 200)}"


def _report_refusal(exam: Examination, tool: Tool, call: Call) -> None:
    exchange = call.trial.exchange
    exam.skip_if_beyond_the_lab(tool, call)
    if exchange.succeeded and call.trial.reading == "doubtful" and exam.case.execution.assertions:
        _check_assertions(exam, tool, call.trial)
    elif call.trial.reading == "doubtful":
        raise CaseSkippedError(
            "needs_fixture", f"{tool.name} says that it did nothing ({exam.said(call)}).", "Correct its fixture."
        )
    else:
        exam.trials.report(behaviour.CALL_REFUSED.at(tool_place(tool.name), exchange.text), exchange)


async def _must_be_refused(exam: Examination, tool: Tool, arguments: JsonObject) -> str:
    if is_guarded(exam.server, tool) and not exam.case.is_the_users_own and (arguments or not tool.creates):
        raise CaseSkippedError(
            "not_applicable", "A live server that took this call could change what is not the run's."
        )
    if not arguments and tool.required and all(map(tool.has_default, tool.required)):
        raise CaseSkippedError("not_applicable", f"Each required parameter of {tool.name} has a default.")
    breaks_schema = tool.input.rejects(arguments)
    intent = Intent("refusal" if breaks_schema else "answer", what=f"the arguments {as_typed(arguments)}")
    trial = await exam.trials.call(tool, arguments, intent)
    if trial.reading == "success" and not trial.is_faulty:
        raise CaseFailedError(f"{tool.name} should have refused {as_typed(arguments)}, and it succeeded.")
    if trial.exchange.excuse:
        raise CaseSkippedError("not_applicable", f"{tool.name} did not look at the arguments.", trial.exchange.excuse)
    _check_assertions(exam, tool, trial)
    return f"Refused: {exam.trials.quote(' '.join(trial.exchange.text.split()), 200)}"


def _check_assertions(exam: Examination, tool: Tool, trial: Trial) -> None:
    execution = exam.case.execution
    step = Step(tool=tool.name, arguments=execution.arguments or {}, expect="answer", assertions=execution.assertions)
    for mismatch in mismatches(execution.assertions, trial.exchange):
        finding = mismatch.finding(tool_place(tool.name))
        exam.trials.report(finding.model_copy(update={"frames": trial.exchange.frames, "steps": [step.to_data()]}))
