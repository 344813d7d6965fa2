"""Reads a benchmark's tasks and agents, and works out which attempts are still to be made."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from secrets import token_hex

from ghostlab._internal.inputs.agent_files import agent_fingerprint, folders_given_to
from ghostlab._internal.inputs.artifacts import file_sha256, participants_on, verify_run
from ghostlab._internal.inputs.participants import ParticipantResolver
from ghostlab._internal.inputs.scorers import MANIFEST, read_scoring
from ghostlab._internal.inputs.under_test import UnderTest
from ghostlab._internal.inputs.workspaces import Folder, filters_of
from ghostlab_formats.agents.artifact_record import EVENTS_FILE, RECORD_FILE, ArtifactRecord
from ghostlab_formats.document import fingerprint
from ghostlab_formats.errors import UsageError
from ghostlab_formats.files import write_atomically
from ghostlab_formats.ids import first_repeated, stable_slugs
from ghostlab_formats.parsing.reader import read_document, read_text
from ghostlab_formats.scoring.attempts import ATTEMPT_FILE, Attempt, AttemptReport
from ghostlab_formats.scoring.benchmark import CANDIDATE_FILE, BenchmarkAttempt, BenchmarkTask
from ghostlab_formats.scoring.score_report import REPORT_FILE
from ghostlab_wire.participants import sandboxes_of
from ghostlab_wire.v1.conversation import RunArtifactRequest
from ghostlab_wire.v1.planner import Due, Pairing
from ghostlab_wire.v1.scorer import Scoring

TASK_FILE, ATTEMPTS_FOLDER = "public/task.json", "attempts"


@dataclass(frozen=True)
class TaskFolder:
    path: Path
    definition: BenchmarkTask
    workspace: Folder

    @property
    def prompt_file(self) -> Path:
        return self.path / "public/prompt.txt"

    @property
    def manifest(self) -> Path:
        return self.path / "private/scorer" / MANIFEST

    @cached_property
    def package(self) -> Path:
        return self.manifest.resolve().parent


def read_tasks(paths: Sequence[Path]) -> list[TaskFolder]:
    """Each path is a task's folder, or a folder of those."""
    tasks = []
    for folder in {each.resolve(): each for path in paths for each in _task_folders(path)}.values():
        file = folder / TASK_FILE
        task = read_document(file, BenchmarkTask)
        tasks.append(TaskFolder(folder, task, Folder(file.parent / task.workspace, filters_of(task, file))))
    for each in tasks:
        _refuse_scorers_in([each.workspace.path], tasks, each.path / TASK_FILE)
    _refuse_repeated((task.definition.task_id for task in tasks), "tasks", "task_id")
    return tasks


def _task_folders(path: Path) -> list[Path]:
    found = [path] if (path / TASK_FILE).exists() else sorted(public.parent for public in path.glob("*/public"))
    if not found:
        raise UsageError(f"--tasks {path}: neither it nor a folder in it has a {TASK_FILE}.")
    return found


def _refuse_scorers_in(folders: Iterable[Path], tasks: Sequence[TaskFolder], source: Path) -> None:
    for folder in map(Path.resolve, folders):
        if held := next((task.package for task in tasks if task.package.is_relative_to(folder)), None):
            raise UsageError(f"{source}: the agent would get {folder}, which holds the scorer {held}. Move one.")


def _refuse_repeated(ids: Iterable[str], what: str, key: str) -> None:
    if name := first_repeated(ids):
        raise UsageError(f"Two {what} have the `{key}` {name!r}. Give each its own.")


@dataclass
class Schedule:
    """What is left to do, given what `output` holds already."""

    resolver: ParticipantResolver
    judges: ParticipantResolver
    """Apart, so that a model named for the judges is never an agent's."""
    output: Path
    seeds: int
    timeout: float | None = None
    pairings: list[Pairing] = field(default_factory=list)
    kept: list[Attempt] = field(default_factory=list)

    async def add(self, tasks: Sequence[TaskFolder], agents: Sequence[Path]) -> None:
        agents_by_path = {path: UnderTest.of_agent(path) for path in agents}
        _refuse_repeated((under_test.id for under_test in agents_by_path.values()), "agents", "id")
        for path, under_test in agents_by_path.items():
            _refuse_scorers_in(folders_given_to(under_test), tasks, path)
        agent_hashes = {path: agent_fingerprint(under_test) for path, under_test in agents_by_path.items()}
        task_names = stable_slugs(task.definition.task_id for task in tasks)
        agent_names = stable_slugs(under_test.id for under_test in agents_by_path.values())
        shelves = {str(folder) for folder in (self.output.resolve(), *(task.path.resolve().parent for task in tasks))}
        shelves |= {str(task.package) for task in tasks if not task.package.is_relative_to(task.path.resolve())}
        for task in tasks:
            definition, workspace = task.definition, await task.workspace.send(self.resolver.upload)
            hidden = sorted({*shelves, str(task.package), *task.workspace.private_folders})
            scoring = await read_scoring(task.path / TASK_FILE, task.manifest, self.judges)
            for path, under_test in agents_by_path.items():
                image = definition.sandbox_image
                run = RunArtifactRequest(
                    participants=await participants_on(
                        self.resolver, under_test, workspace, hidden, image=image, timeout=self.timeout
                    ),
                    agent_config=str(path.absolute()),
                    agent_config_sha256=file_sha256(path),
                    workspace=workspace,
                    prompt=read_text(task.prompt_file),
                    prompt_source=str(task.prompt_file.absolute()),
                    setup_commands=definition.setup_commands,
                    archive=CANDIDATE_FILE,
                )
                if any(config.backend == "local" for config in sandboxes_of(run.participants)):
                    raise UsageError(f"{path}: in the sandbox `local` it could read the scorers. Add --sandbox auto.")
                folder = f"{ATTEMPTS_FOLDER}/{task_names[definition.task_id]}/{agent_names[under_test.id]}"
                await self._add_pairing(definition, run, agent_hashes[path], scoring, folder)

    @property
    def records(self) -> dict[Path, Due]:
        return {self.output / due.folder / ATTEMPT_FILE: due for pairing in self.pairings for due in pairing.due}

    def verify_exports(self) -> list[str]:
        """Takes its number from each new attempt whose export does not verify, and returns why."""
        problems = []
        for file, due in self.records.items():
            if due.candidate or not read_document(file, BenchmarkAttempt).candidate_sha256:
                continue
            record = read_document(file.with_name(RECORD_FILE), ArtifactRecord)
            if not verify_run(record, file.parent):
                lost = due.attempt.model_copy(update={"status": record.status, "detail": record.error})
                write_atomically(file, lost.to_json())
                file.with_name(REPORT_FILE).unlink(missing_ok=True)
                problems.append(record.error)
        return problems

    async def _add_pairing(
        self, task: BenchmarkTask, run: RunArtifactRequest, agent_sha256: str, scoring: Scoring, folder: str
    ) -> None:
        inputs = [agent_sha256, run.prompt, run.workspace.state_sha256, run.setup_commands]
        inputs_sha256 = fingerprint([*inputs, task.sandbox_image, run.participants.agent.runner.timeout_seconds])
        scoring_sha256 = fingerprint(
            [scoring.task, scoring.package_sha256, scoring.judge and scoring.judge.model.label]
        )
        pairing = Pairing(run=run, scoring=scoring, due=[])
        for seed in range(self.seeds):
            attempt = BenchmarkAttempt(
                task_id=task.task_id,
                source_id=task.source_id,
                agent_id=run.participants.subject.id,
                seed=seed,
                status="not_scored",
                # The scorer reads the id, and must not learn from it who made the candidate.
                attempt_id=f"attempt-{token_hex(6)}",
                inputs_sha256=inputs_sha256,
                scoring_sha256=scoring_sha256,
            )
            if due := await self._what_is_left(Due(attempt=attempt, folder=f"{folder}/seed-{seed}")):
                pairing.due.append(due)
        if pairing.due:
            self.pairings.append(pairing)

    async def _what_is_left(self, due: Due) -> Due | None:
        folder, fresh = self.output / due.folder, due.attempt
        if not (folder / ATTEMPT_FILE).exists():
            return due
        earlier = read_document(folder / ATTEMPT_FILE, BenchmarkAttempt)
        if not (earlier.is_final or earlier.candidate_sha256):
            return due
        if earlier.inputs_sha256 != fresh.inputs_sha256:
            raise UsageError(
                f"{folder}: the agent's files or time limit, or the task's prompt, workspace or setup, has changed "
                "since this attempt. Remove the attempt's folder, or choose another --output-dir."
            )
        if earlier.is_final and (earlier.scoring_sha256 == fresh.scoring_sha256 or not earlier.candidate_sha256):
            with suppress(UsageError):  # A lost report is made again.
                report = read_document(folder / earlier.score_report, AttemptReport) if earlier.score_report else None
                self.kept.append(
                    Attempt.model_validate(earlier.to_data() | {"source_id": fresh.source_id, "report": report})
                )
                return None
        if earlier.candidate_sha256 and (folder / CANDIDATE_FILE).is_file():
            due.candidate = await self.resolver.upload(folder / CANDIDATE_FILE)
            if due.candidate.digest != earlier.candidate_sha256:
                raise UsageError(f"{folder / CANDIDATE_FILE} is not what the agent left. Remove the attempt's folder.")
            due.trace = await self.resolver.upload(folder / EVENTS_FILE)
            agents_part = ("attempt_id", "agent_status", "candidate_sha256", "tokens", "wall_time_ms", "cost_usd")
            due.attempt = fresh.model_copy(update={name: getattr(earlier, name) for name in agents_part})
        return due
