import asyncio
import json

from ghostlab_formats.agents.models import ModelChoice, Usage
from ghostlab_formats.blob import Files
from ghostlab_formats.document import JsonObject, json_text, utf8
from ghostlab_formats.trials.base import AGGREGATION_FILE, REPORT_FILE
from ghostlab_formats.trials.job import TrialJob
from ghostlab_reporting.personas.aggregation import Aggregation
from ghostlab_reporting.personas.page import report_html
from ghostlab_runtime.work import Work
from ghostlab_wire.messages import Conclusion
from ghostlab_wire.v1.reporting import AggregateJobRequest, AggregateJobResponse, AnalyzeUnitRequest

_UNITS_AT_ONCE = 4


async def handle(work: Work, request: AggregateJobRequest) -> AggregateJobResponse:
    content, model = await work.read_blob(request.job), request.model
    aggregation = await asyncio.to_thread(
        lambda: Aggregation(TrialJob.model_validate(json.loads(content)), model.label if model else None)
    )
    usage = await _analyze(work, aggregation, model) if model else Usage()
    return AggregateJobResponse(
        coverage=aggregation.coverage,
        reporting=aggregation.reporting,
        what_differs=aggregation.what_differs,
        problems=aggregation.problems,
        failures=[f"{unit['title']}: {unit['error']}" for unit in aggregation.units("llm_failed")],
        usage=usage,
        files=await _files(work, aggregation),
    )


async def _analyze(work: Work, aggregation: Aggregation, model: ModelChoice) -> Usage:
    """The files are sent before each wait, so that they can be read meanwhile and nothing paid for is lost."""
    due, usage = aggregation.units("ready_for_llm"), Usage()
    slots = asyncio.Semaphore(_UNITS_AT_ONCE)

    async def analyze(unit: JsonObject) -> tuple[JsonObject, JsonObject, Usage]:
        async with slots:
            reply = await work.call(AnalyzeUnitRequest(unit=unit, model=model), key=unit["llmFingerprint"])
        return unit, reply.unit, reply.usage

    running = {asyncio.create_task(analyze(unit)) for unit in due}
    try:
        while running:
            await work.send_files(await _files(work, aggregation))
            await work.progress("analyses", str(len(running)))
            finished, running = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
            for unit, analyzed, spent in (task.result() for task in finished):
                unit |= analyzed
                usage += spent
    finally:
        for task in running:
            task.cancel()
    return usage


async def _files(work: Work, aggregation: Aggregation) -> Files:
    def contents() -> dict[str, str]:
        return {AGGREGATION_FILE: json_text(aggregation.to_data()), REPORT_FILE: report_html(aggregation)}

    return {name: await work.put_blob(utf8(text)) for name, text in (await asyncio.to_thread(contents)).items()}


def conclude(response: AggregateJobResponse) -> Conclusion:
    return Conclusion("completed_with_errors" if response.failures else "completed", passed=not response.failures)
