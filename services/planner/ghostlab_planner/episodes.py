"""Runs scenarios that are in no plan, and has the rows summed up."""

from collections.abc import Iterator
from functools import partial
from pathlib import PurePath

from ghostlab_formats.blob import Blob
from ghostlab_formats.errors import UsageError
from ghostlab_formats.reports.outcome import NO_HOST, CaseRef
from ghostlab_formats.reports.results import CaseResult
from ghostlab_models.spending import start_from
from ghostlab_planner.fanout import run_all
from ghostlab_planner.judged_conversation import hold_and_judge
from ghostlab_runtime.stored_rows import RowStore
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.conversation import ConverseRequest
from ghostlab_wire.v1.planner import Episode, Judging, RunEpisodesRequest
from ghostlab_wire.v1.reporting import SummarizeDatasetRequest, SummarizeDatasetResponse


async def run_episodes(work: Work, request: RunEpisodesRequest) -> SummarizeDatasetResponse:
    require_room(work, len(request.episodes) * request.attempts)
    await start_from(work, (row.usage for row in (*request.kept, *request.superseded)))
    summarize = SummarizeDatasetRequest(
        dataset=request.name,
        seed=request.seed,
        target=request.target,
        folder=request.summary_folder,
        is_subset=request.is_subset,
        stored_rows=await _hold_all(work, request),
    )
    summarized = await work.call(summarize, key="summary")
    folder = PurePath(request.summary_folder).name
    summarized.files = {f"{folder}/{name}": text for name, text in summarized.files.items()} if folder else {}
    return summarized


def require_room(work: Work, conversations: int) -> None:
    if conversations > (most := work.settings.max_cases):
        raise UsageError(f"The run would have {conversations:,} conversations, and the limit is {most:,}.")


async def _hold_all(work: Work, request: RunEpisodesRequest) -> Blob:
    """Returns the stored rows."""

    async def hold(ref: CaseRef, episode: Episode) -> None:
        rows.add(_seen_from_the_summary(await _hold(work, request, ref, episode)))

    with RowStore(work) as rows:
        rows.add(*map(_seen_from_the_summary, request.kept))
        await work.progress("planned", str(sum(ref not in rows for ref, _ in _cases(request))))
        await run_all((partial(hold, *case) for case in _cases(request) if case[0] not in rows), request.concurrency)
        return await rows.store(ref for ref, _ in _cases(request))


def _cases(request: RunEpisodesRequest) -> Iterator[tuple[CaseRef, Episode]]:
    for attempt in range(1, request.attempts + 1):
        for episode in request.episodes:
            yield CaseRef(case=episode.id, suite=episode.suite, host=episode.host or NO_HOST, attempt=attempt), episode


async def _hold(work: Work, request: RunEpisodesRequest, ref: CaseRef, episode: Episode) -> CaseResult:
    async def reset(case_work: Work) -> None:
        if request.reset:
            await case_work.call(request.reset, key="reset")

    converse = ConverseRequest(
        participants=request.participants_by_host.get(episode.host, request.participants),
        scenario=episode.scenario,
        persona=episode.persona,
        run_id=episode.run_id,
    )
    judging = Judging(only_assertions=True) if episode.only_assertions else request.judging
    return await hold_and_judge(
        work, ref, converse, judging, budget=request.budget, before=reset, superseded=request.superseded
    )


def _seen_from_the_summary(row: CaseResult) -> CaseResult:
    paths = {name: f"../{path.removeprefix('../')}" for name, path in row.artifacts.items()}
    return row.model_copy(update={"artifacts": paths})
