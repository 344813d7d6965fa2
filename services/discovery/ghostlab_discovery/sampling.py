"""`discover --sample`: one real call of each tool that may be called."""

from ghostlab_discovery.history import PastCall
from ghostlab_discovery.reach.calling import call_as_given
from ghostlab_discovery.refusals import beyond_the_lab, skip_cause_for
from ghostlab_discovery.server import Server
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.trials import LONGEST_PAYLOAD, Trials
from ghostlab_discovery.values.maker import NO_VALUES
from ghostlab_discovery.working_call import WorkingCalls
from ghostlab_formats.checks.finding_kinds import behaviour
from ghostlab_formats.checks.findings import distinct, tool_place
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import TargetError
from ghostlab_formats.security.approvals import is_named
from ghostlab_formats.targets.samples import Sample, SampleMode, SampleResult, Samples
from ghostlab_mcp.exchange import Exchange
from ghostlab_mcp.widgets import ui_resource


async def take_samples(server: Server, mode: SampleMode) -> Samples:
    working, samples, is_down = WorkingCalls(server), Samples(), False
    for name, fixture in _agenda(server):
        reason = "the server is down" if is_down else _reason_not_to_call(name, server, mode, fixture)
        if reason:
            samples.samples.append(Sample(tool=name, status="skipped", reason=reason))
            continue
        trials = Trials(server)
        try:
            samples.samples.append(await _sample(server.tools[name], fixture, working, trials))
        except TargetError as error:
            is_down = True
            samples.samples.append(Sample(tool=name, status="error", error=trials.quote(str(error))))
            trials.report(behaviour.SAMPLE_CALL_FAILED.at(tool_place(name), str(error)))
        samples.findings += await trials.conclude([name])
    samples.findings = distinct(samples.findings)
    return samples


def _agenda(server: Server) -> list[tuple[str, JsonObject | None]]:
    """Made-up calls come first, so that they see the server as it was. Fixtures keep their order."""
    fixtures = [(fixture.tool, fixture.arguments) for fixture in server.access.fixtures]
    return [*((name, None) for name in server.tools if name not in dict(fixtures)), *fixtures]


def _reason_not_to_call(name: str, server: Server, mode: SampleMode, fixture: JsonObject | None) -> str:
    tool = server.tools.get(name)
    if tool is None:
        return "the server has no such tool"
    may_be_guessed = tool.reads or is_named(name, server.access.approvals.tools)
    if not may_be_guessed and (mode != "fixture" or fixture is None):
        return "it is not read-only. To call it, give it a fixture and use --sample fixture"
    return server.why_withheld(tool)


async def _sample(tool: Tool, fixture: JsonObject | None, working: WorkingCalls, trials: Trials) -> Sample:
    if fixture is None:
        search = await working.find(tool)
    else:
        search = await call_as_given(trials.server, tool, fixture)
    if search is None:
        return Sample(tool=tool.name, status="skipped", reason=NO_VALUES)
    exchange, is_fixture = search.trial.exchange, fixture is not None
    sample = Sample(
        tool=tool.name, status="ok", source="fixture" if is_fixture else "generated", arguments=search.arguments
    )
    if search.succeeded or search.trial.is_faulty:
        trials.keep(search.trial)
    elif (
        cause := beyond_the_lab(tool, exchange, trials.server)
        if is_fixture
        else skip_cause_for(tool, search, trials.server)
    ):
        reason = f"it refused our arguments ({trials.quote(exchange.text, LONGEST_PAYLOAD)}). {cause.advice}"
        return Sample(tool=tool.name, status="skipped", reason=reason)
    else:
        _report_refusal(tool, search, trials)
    if exchange.result is None:
        return sample.model_copy(update={"status": "error", "error": trials.quote(exchange.text)})
    status = "ok" if exchange.succeeded else "tool_error"
    ending = {"status": status, "duration_ms": exchange.duration_ms, "result": _summary(tool, exchange, trials)}
    return sample.model_copy(update=ending)


def _report_refusal(tool: Tool, search: PastCall, trials: Trials) -> None:
    exchange = search.trial.exchange
    kind = behaviour.SAMPLE_CALL_FAILED if exchange.result is None else behaviour.SAMPLE_TOOL_ERROR
    trials.report(kind.at(tool_place(tool.name), exchange.text), exchange)


def _summary(tool: Tool, exchange: Exchange, trials: Trials) -> SampleResult:
    result = exchange.result or {}
    content, structured = result.get("content"), result.get("structuredContent")
    blocks = [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []
    return SampleResult(
        is_error=not exchange.succeeded,
        content_kinds=[str(block.get("type")) for block in blocks],
        first_text=trials.quote(exchange.text, LONGEST_PAYLOAD),
        structured_keys=sorted(structured) if isinstance(structured, dict) else [],
        ui_resource=ui_resource(result) or ui_resource(tool.definition),
    )
