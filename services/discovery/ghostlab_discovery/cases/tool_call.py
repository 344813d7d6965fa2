"""`tool_call`: one call, which must succeed or must be refused."""

from ghostlab_discovery.cases.examination import CaseFailedError, CaseSkippedError, Examination
from ghostlab_discovery.refusals import undeclared_requirement
from ghostlab_discovery.replies.faults import Intent
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.values.maker import Value
from ghostlab_discovery.values.words import as_typed
from ghostlab_formats.document import JsonObject
from ghostlab_formats.finding_kinds import behaviour
from ghostlab_formats.findings import tool_place


async def run(exam: Examination) -> str:
    execution, tool = exam.case.execution, exam.tool()
    if execution.expect and execution.expect.graceful_error:
        return await _must_be_refused(exam, tool, execution.arguments or {})
    exam.require_approval(tool)
    is_planned = execution.source is None and exam.case.reason.startswith(("tool_coverage:", "host_coverage:"))
    is_a_guess = is_planned or (execution.source == "generated" and not exam.case.is_the_users_own)
    is_generated = is_a_guess or execution.arguments is None
    if is_generated:
        search = await exam.search(tool, execution.arguments)
    else:
        search = await exam.working.attempt(tool, Value(execution.arguments, made_up=False))
    exchange = search.trial.exchange
    exam.trials.record(exchange)
    if search.succeeded or search.trial.is_faulty or search.trial.reading == "lost":
        exam.trials.keep(search.trial, must_succeed=True)
        sent, planned = (exam.trials.quote(as_typed(each), 200) for each in (search.arguments, execution.arguments))
        is_replaced = execution.arguments and search.arguments != execution.arguments
        return f"Called with {sent}" + (f", in place of the plan's guess {planned}" if is_replaced else "")
    exam.trials.keep(search.trial, must_succeed=not search.made_up)
    if is_generated and (param := undeclared_requirement(tool, search.arguments, exchange.text)):
        message = f"With the optional `{param}` left out: {exchange.text}"
        exam.trials.report(behaviour.VALID_INPUT_REFUSED.at(tool_place(tool.name, param), message), exchange)
        return ""
    exam.skip_if_excused(tool, search, is_fixture=not is_generated or exam.working.has_fixture(tool))
    exam.trials.report(behaviour.CALL_REFUSED.at(tool_place(tool.name), exchange.text), exchange)
    return ""


async def _must_be_refused(exam: Examination, tool: Tool, arguments: JsonObject) -> str:
    exam.require_approval(tool)
    if not arguments and tool.required and all(map(tool.has_default, tool.required)):
        raise CaseSkippedError("not_applicable", f"Each required parameter of {tool.name} has a default.")
    breaks_schema = tool.input.rejects(arguments)
    intent = Intent("refusal" if breaks_schema else "answer", what=f"the arguments {as_typed(arguments)}")
    trial = await exam.trials.call(tool, arguments, intent)
    if trial.exchange.succeeded and not trial.is_faulty:
        raise CaseFailedError(f"{tool.name} should have refused {as_typed(arguments)}, and it succeeded.")
    return f"Refused: {exam.trials.quote(' '.join(trial.exchange.text.split()), 200)}"
