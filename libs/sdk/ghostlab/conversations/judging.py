"""A judge's work on finished conversations, and the measure of a judge. `spec` or `job` lends its judge and prompts."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from ghostlab._internal.inputs.models import HOW_TO_CHOOSE, require_model, warn_of_idle_flags
from ghostlab._internal.inputs.participants import ParticipantResolver, job_judging
from ghostlab._internal.lab.operation import Operation
from ghostlab._internal.lab.session import open_lab
from ghostlab._internal.records.conversations import (
    EVENTS_FILE,
    conversation_folder,
    conversation_folders,
    read_conversation,
    stored_verdict,
    verdict_would_be_lost,
)
from ghostlab._internal.records.dashboards import redraw_dashboards
from ghostlab._internal.trials.outcome import update_outcome
from ghostlab.frontend import warn
from ghostlab.jobs.job import find_job, run_folder_name
from ghostlab.options import USUAL_CONCURRENCY, Concurrency, ModelOptions, RecordedModelOptions, Repeat
from ghostlab.runs.history import note_step
from ghostlab_formats.agents.models import ModelChoice
from ghostlab_formats.conversations.conversation import Conversation
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import JudgeError, UsageError
from ghostlab_formats.files import write_atomically, write_files
from ghostlab_formats.jobs.profile import Profile
from ghostlab_formats.jobs.prompts import Prompts
from ghostlab_formats.judging.calibration import Calibration, Labels
from ghostlab_formats.judging.critique import Critique
from ghostlab_formats.judging.verdict import Grade, Verdict
from ghostlab_formats.parsing.reader import read_document
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.targets.inventory import Inventory
from ghostlab_formats.text.spelling import nearest
from ghostlab_formats.text.wording import count, percent
from ghostlab_wire.v1.judge import CritiqueToolsRequest, JudgeConversationRequest
from ghostlab_wire.v1.planner import CalibrateJudgeRequest, Original


@dataclass(frozen=True)
class Evaluation:
    verdict: Verdict
    run_dir: Path
    conversation: Conversation
    kept: Verdict | None
    """The folder's earlier verdict, if it holds more than this one and so stays."""
    dashboards: list[Path]


@Operation
async def evaluate(
    run: Path,
    *,
    capabilities: Path | None,
    use_cache: bool,
    spec: Path | None,
    job: str | None,
    **options: Unpack[RecordedModelOptions],
) -> Evaluation:
    folder = conversation_folder(run)
    conversation, previous, pages = read_conversation(folder), stored_verdict(folder), []
    known_tools = read_document(capabilities, Profile).tools if capabilities else None
    async with open_lab(options) as lab:
        judge, prompts = await _choose_judge(ParticipantResolver.of(lab), spec, job)
        request = JudgeConversationRequest(
            conversation=conversation,
            run_dir=str(folder),
            known_tools=known_tools,
            previous=previous,
            use_cache=use_cache,
            model=judge,
            prompt=prompts.judge,
        )
        judged = await lab.perform(request, label=folder.name)
        verdict = judged.verdict
        if judge is None:
            warn(f"Only the deterministic checks ran. For a model's judgement, {HOW_TO_CHOOSE}.")
        kept = previous if previous and verdict_would_be_lost(previous, verdict) else None
        if kept is None:
            write_files(folder, judged.files)
            update_outcome(folder, conversation, verdict)
            log = folder / EVENTS_FILE
            write_atomically(log, log.read_bytes().rstrip(b"\n") + b"\n" + judged.event_lines.encode())
            if verdict.verdict != (previous.verdict if previous else "unscored"):
                pages = await redraw_dashboards(lab, folder, conversation, verdict, judged.outcome)
    note_step(options.get("db"), "evaluate", folder, verdict.verdict, verdict.usage)
    return Evaluation(verdict, folder, conversation, kept, pages)


@Operation
async def critique(
    run: Path, *, inspect: Path | None, spec: Path | None, job: str | None, **options: Unpack[RecordedModelOptions]
) -> tuple[Critique, Path]:
    folder = conversation_folder(run)
    conversation, tools = read_conversation(folder), _definitions(inspect) if inspect else []
    async with open_lab(options) as lab:
        critic, prompts = await _choose_judge(ParticipantResolver.of(lab), spec, job)
        request = CritiqueToolsRequest(
            conversation=conversation,
            model=require_model(critic, "A critique"),
            run_dir=str(folder),
            tools=tools,
            prompt=prompts.critique,
        )
        reply = await lab.perform(request, folder)
    if (written := reply.critique) is None:
        raise JudgeError(reply.error)
    note_step(options.get("db"), "critique", folder, count(len(written.critique.tools), "tool"), written.usage)
    return written, folder


@dataclass(frozen=True)
class CalibrationReport:
    calibration: Calibration
    run_dir: Path

    def shortfall(self, min_catch_rate: float | None) -> str:
        """Blank if something was measured, and the judge reached the rate."""
        caught, agreement = self.calibration.caught, self.calibration.label_agreement
        if not (caught.of or (agreement and agreement.of)):
            return "Nothing was measured: the judge graded no twin and no labelled conversation."
        # A twin with no verdict was not caught.
        if min_catch_rate is not None and caught.count / max(caught.of + caught.unscored, 1) < min_catch_rate:
            return f"The judge caught fewer than {percent(min_catch_rate)} of the twins."
        return ""


@Operation
async def calibrate(
    runs: list[Path],
    *,
    labels: Path | None,
    repeat: Repeat,
    limit: int,
    output_dir: Path,
    concurrency: Concurrency | None,
    spec: Path | None,
    job: str | None,
    **options: Unpack[ModelOptions],
) -> CalibrationReport:
    originals, folder = _originals(runs, labels, limit), output_dir / run_folder_name("calibration")
    async with open_lab(options) as lab:
        judge, prompts = await _choose_judge(ParticipantResolver.of(lab), spec, job)
        request = CalibrateJudgeRequest(
            originals=originals,
            model=require_model(judge, "Calibrating a judge"),
            prompt=prompts.judge,
            repeat=repeat,
            concurrency=concurrency or USUAL_CONCURRENCY,
        )
        return CalibrationReport((await lab.perform(request, folder, is_shown=True)).calibration, folder)


async def _choose_judge(
    resolver: ParticipantResolver, spec: Path | None, job: str | None
) -> tuple[ModelChoice | None, Prompts]:
    if spec is None and job is None:
        judge, prompts = await resolver.choose(None, SandboxConfig()), Prompts()
    else:
        chosen = find_job(spec, job)
        judge, prompts = (await job_judging(chosen, resolver)).model, chosen.spec.prompts
    if judge:
        warn_of_idle_flags(judge, resolver.llm_backend, resolver.codex_bin, resolver.backend)
    return judge, prompts


def _definitions(path: Path) -> list[JsonObject]:
    if tools := read_document(path, Inventory).tools:
        return tools
    raise UsageError(f"{path}: it lists no `tools`. Give the inspect.json that `ghostlab inspect` or `discover` wrote.")


def _originals(runs: list[Path], labels_file: Path | None, limit: int) -> list[Original]:
    found = conversation_folders(runs)
    uses = Counter(folder.resolve().name for folder in found)
    folders = {name if uses[name := folder.resolve().name] == 1 else str(folder): folder for folder in found}
    labels = _labels(labels_file, folders) if labels_file else {}
    names = sorted(folders, key=lambda name: (name in labels, name), reverse=True)
    if len(names) > limit:
        warn(f"Taking {limit} of the {len(names)} conversations. --limit raises that.")
    return [_original(name, folders[name], labels.get(name)) for name in sorted(names[:limit])]


def _labels(path: Path, folders: dict[str, Path]) -> dict[str, Grade]:
    labels = read_document(path, Labels).labels
    if unknown := next((name for name in labels if name not in folders), None):
        example = nearest(unknown, folders) or next(iter(folders))
        raise UsageError(f"{path}: no conversation is called '{unknown}'. Use a folder's name, such as '{example}'.")
    return labels


def _original(name: str, folder: Path, label: Grade | None) -> Original:
    stored = stored_verdict(folder)
    passed = stored.verdict == "pass" if stored and stored.verdict != "unscored" else None
    return Original(name=name, conversation=read_conversation(folder), label=label, passed_before=passed)
