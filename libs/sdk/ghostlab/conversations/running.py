"""Holding the conversation of one scenario, or those of a dataset."""

from pathlib import Path
from typing import Annotated, Unpack

from pydantic import Field

from ghostlab._internal.inputs.models import HOW_TO_CHOOSE
from ghostlab._internal.inputs.participant_flags import ParticipantFlags, named_job, refuse_idle_model_flags
from ghostlab._internal.inputs.participants import ParticipantResolver
from ghostlab._internal.lab.lifecycle import FAILURES_STAND, checkpointed, concurrency_for, run_with_setup
from ghostlab._internal.lab.operation import Operation
from ghostlab._internal.lab.session import LabSession, open_lab
from ghostlab._internal.records.dashboards import draw_dashboard
from ghostlab._internal.records.dataset_runs import earlier_run, episodes_of, save_inputs
from ghostlab._internal.records.runs import FinishedRun
from ghostlab.frontend import say, warn
from ghostlab.options import AnyPath, Concurrency, ConversationOptions, Repeat, as_path
from ghostlab.results import DatasetReport
from ghostlab.runs.history import RunHistory
from ghostlab_formats.agents.runner import Runner
from ghostlab_formats.conversations.conversation import run_name
from ghostlab_formats.conversations.dataset import read_dataset
from ghostlab_formats.conversations.persona import Persona
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.errors import UsageError
from ghostlab_formats.jobs.profile import Profile
from ghostlab_formats.parsing.reader import read_document
from ghostlab_formats.reports.results import RunHeader
from ghostlab_formats.reports.scorecard import DatasetSummary
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.text.wording import count
from ghostlab_wire.v1.planner import Episode, Judging, RunEpisodesRequest


@Operation
async def run(scenario: Path, *, persona: Path | None = None, **options: Unpack[ConversationOptions]) -> DatasetReport:
    """Checks the scenario's own assertions. `evaluate` has a model judge the rest."""
    parts = ParticipantFlags.of(options, named_job(options))
    written, who = read_document(scenario, Scenario), read_document(persona, Persona) if persona else None
    episode = Episode(id=written.id, scenario=written, persona=who, run_id=run_name(parts.under_test.id, written.id))
    home = parts.output_folder / episode.run_id
    async with open_lab(options) as lab:
        resolver = ParticipantResolver.of(lab)
        runners = parts.runners(resolver, [episode])
        refuse_idle_model_flags(resolver, runners, "To judge the run, give it to `ghostlab evaluate`.")
        participants = await parts.participants(resolver, *runners)
        request = RunEpisodesRequest(
            name=parts.under_test.id,
            participants=participants,
            judging=Judging(only_assertions=True),
            episodes=[episode],
            budget=lab.budget,
            reset=parts.reset(participants),
        )
        summary = (await run_with_setup(lab, parts.job, request, home, folder=home.parent)).summary
        report = _recorded(lab, parts, summary, home, has_task=bool(participants.task))
        await draw_dashboard(lab, FinishedRun(home, summary.to_results()), options.get("db"))
    return report


@Operation
async def run_dataset(
    dataset: AnyPath,
    *,
    limit: Annotated[int, Field(ge=1)] | None = None,
    approved_only: bool = False,
    evaluate: bool = False,
    capabilities: AnyPath | None = None,
    concurrency: Concurrency | None = None,
    repeat: Repeat | None = None,
    resume: bool = False,
    **options: Unpack[ConversationOptions],
) -> DatasetReport:
    """Holds the conversations of a dataset, and sums them up."""
    if capabilities and not evaluate:
        raise UsageError("--capabilities is for the judge. Add --evaluate, or leave it out.")
    parts, cases = ParticipantFlags.of(options, named_job(options)), read_dataset(Path(dataset))
    episodes = episodes_of(cases, Path(dataset), approved_only=approved_only, limit=limit)
    async with open_lab(options) as lab:
        resolver = ParticipantResolver.of(lab)
        runners = parts.runners(resolver, episodes)
        judging = await _judging(parts, resolver, runners, as_path(capabilities), evaluate=evaluate)
        participants = await parts.participants(resolver, *runners)
        is_remote = any(each.target.is_remote for each in participants.subject.servers)
        request = RunEpisodesRequest(
            name=cases.manifest.name,
            participants=participants,
            judging=judging,
            episodes=episodes,
            concurrency=concurrency_for(concurrency, resets=bool(parts.setup.reset), remote=is_remote),
            budget=lab.budget,
            attempts=repeat or 1,
            reset=parts.reset(participants),
            seed=cases.manifest.seed,
            target=str(parts.source),
            is_subset=len(episodes) < len(cases.selected()),
        )
        home = _summary_folder(parts.output_folder, request, lab.secrets, resume=resume)
        async with checkpointed(
            lab, home, RunHeader(id=request.name, attempts=request.attempts), request.kept
        ) as record:
            if record:
                save_inputs(home, request, lab.secrets)
            summary = (await run_with_setup(lab, parts.job, request, home, folder=home.parent, on_event=record)).summary
    return _recorded(lab, parts, summary, home, has_task=bool(participants.task))


def _recorded(
    lab: LabSession, parts: ParticipantFlags, summary: DatasetSummary, home: Path, *, has_task: bool
) -> DatasetReport:
    report = DatasetReport(run_dir=home, summary=summary, results=summary.to_results(), has_task=has_task)
    RunHistory(lab.options.get("db"), parts.job.workspace if parts.job else None).record(report.results)
    return report


async def _judging(
    parts: ParticipantFlags,
    resolver: ParticipantResolver,
    runners: tuple[Runner, Runner],
    capabilities: Path | None,
    *,
    evaluate: bool,
) -> Judging:
    if not evaluate:
        refuse_idle_model_flags(resolver, runners, "Add --evaluate to have that model judge.")
        return Judging(only_assertions=True)
    judging = await parts.judging(resolver, runners[0])
    if judging.model is None:
        warn(f"There is no judge, so only each scenario's own assertions are checked. For one, {HOW_TO_CHOOSE}.")
    if capabilities:
        judging.tools = [{"name": name} for name in read_document(capabilities, Profile).tools]
    return judging


def _summary_folder(output: Path, request: RunEpisodesRequest, secrets: Secrets, *, resume: bool) -> Path:
    folder = output / run_name(request.name, "summary")
    earlier = earlier_run(output, request, secrets) if resume else None
    is_finished = earlier and len(earlier.kept) == len(request.episodes) * request.attempts
    if earlier and is_finished and not any(row.failed for row in earlier.kept):
        warn(f"{earlier.folder.name} has finished, so a new one starts.")
    elif earlier:
        request.kept, request.superseded = earlier.kept, earlier.superseded
        say(f"Resuming {earlier.folder.name}, and keeping {count(len(request.kept), 'result')}.")
        if is_finished:
            warn(FAILURES_STAND)
        if earlier.holds_more:
            warn("That run has cases or attempts that this one leaves out, so its summary stays and this gets its own.")
        else:
            folder = earlier.folder
    elif resume:
        warn(f"No run in {output} has this dataset, target, runners and judge, so a new one starts.")
    request.summary_folder = str(folder.absolute())
    return folder
