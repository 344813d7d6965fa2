"""The few conversations that `ghostlab check --model` adds to a check."""

import json

from ghostlab_formats.agents.models import Usage, total_usage
from ghostlab_formats.agents.prices import cost_of
from ghostlab_formats.errors import BudgetExceededError, HarnessError, InterruptedWorkError
from ghostlab_formats.jobs.plan import Case
from ghostlab_formats.reports.outcome import CaseRef
from ghostlab_formats.reports.results import CaseResult
from ghostlab_formats.targets.inventory import Inventory
from ghostlab_formats.text.wording import count, dollars
from ghostlab_models import run_usage
from ghostlab_models.token_counts import tokens_in
from ghostlab_planner.driver.assignments import announce
from ghostlab_planner.planning.inputs import new_case
from ghostlab_planner.planning.written import generated_case
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.planner import (
    CheckConversations,
    Generated,
    GenerationOrder,
    RunPlanRequest,
    WriteDatasetRequest,
    WriteProfileRequest,
)

HOST = "agent"
# For the estimate: requests beside the conversations, those of one conversation, and what a request adds to the tools.
_FIXED_REQUESTS, _REQUESTS_EACH = 6, 10
_TOKENS_IN, _TOKENS_OUT = 1000, 250


async def add_conversations(
    work: Work, order: CheckConversations, inventory: Inventory, run: RunPlanRequest
) -> list[Case]:
    """Prepares the run for the cases that it returns. If none can be written, the protocol cases still run."""
    run.participants_by_host, run.judging = {HOST: order.participants}, order.judging
    run.budget, run.concurrency = order.generation.model.budget, order.concurrency
    run.header.hosts.append({"id": HOST, "kind": order.participants.agent.runner.kind})
    await work.progress("stage", _estimate(order.generation, inventory))
    try:
        cases = await _write(work, order.generation, inventory, run.header.id)
    except InterruptedWorkError:
        raise
    except (HarnessError, BudgetExceededError) as error:
        case = new_case("semantic", "scenarios", "conversational", "Write scenarios", "check", [], type="scenario")
        lost = CaseResult.of(CaseRef(case=case.id, suite=case.suite), "harness_error", kind=case.kind, owner="harness")
        lost.detail, lost.usage = f"No scenario was written. {error}", {"generator": total_usage(await run_usage(work))}
        run.kept = [await announce(work, lost)]
        return [case]
    # The totals add up rows, so the first case bears what the writing cost.
    first = CaseRef(case=cases[0].id, suite=cases[0].suite, host=HOST)
    run.superseded = [
        CaseResult.of(first, "skip", usage={"generator": (await run_usage(work)).get("generator", Usage())})
    ]
    return cases


def _estimate(order: GenerationOrder, inventory: Inventory) -> str:
    model, conversations = order.model, order.shape.personas * order.shape.scenarios_per_persona
    requests = _FIXED_REQUESTS + _REQUESTS_EACH * conversations
    # About half of the requests carry the tools.
    sent = _TOKENS_IN + tokens_in(json.dumps(inventory.tools)) // 2
    usage = Usage(input_tokens=requests * sent, output_tokens=requests * _TOKENS_OUT)
    cost = cost_of(model, model.model, usage)
    size = f"{round(usage.tokens, -3):,} tokens, " + ("at an unknown price" if cost is None else f"or {dollars(cost)}")
    return (
        f"{count(conversations, 'conversation')} with {model.label} will take roughly {size}. --max-cost sets a limit."
    )


async def _write(work: Work, order: GenerationOrder, inventory: Inventory, name: str) -> list[Case]:
    about = await work.call(
        WriteProfileRequest(model=order.model, prompts=order.prompts, inventory=inventory), key="profile"
    )
    writing = WriteDatasetRequest(
        model=order.model, prompts=order.prompts, profile=about.profile, name=name, shape=order.shape
    )
    written = await work.call(writing, key="dataset")
    for note in written.notes:
        await work.progress("warning", note)
    dataset = written.dataset
    await work.send_files({f"{order.folder}/{path}": content for path, content in dataset.files().items()})
    cases = []
    for entry in dataset.manifest.cases:
        case = generated_case(Generated(folder=order.folder, dataset=dataset), entry)
        case.execution.scenario, case.execution.persona = (
            dataset.scenarios[entry.scenario],
            dataset.personas[entry.persona],
        )
        cases.append(case)
    return cases
