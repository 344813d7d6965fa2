"""Reads a folder of trials. A file that is wrong costs a message, and the rest is still read."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ghostlab._internal.records.checkpoint import RESULTS, SNAPSHOT
from ghostlab._internal.records.runs import read_run
from ghostlab._internal.trials.task import POLICY, QUESTIONNAIRE, SELF_REPORT, STRATEGY, file_of
from ghostlab.jobs.job import LARGEST_OUTPUT
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.reader import MAX_BYTES, read_data, read_document
from ghostlab_formats.parsing.validation import parse_document
from ghostlab_formats.trials.base import AGGREGATION_FILE, CONFIG_FILE, FEEDBACK_FILE, OUTPUT_FILE, RESULT_FILE
from ghostlab_formats.trials.cohort import PoolPersona, Strategy
from ghostlab_formats.trials.job import EarlierAnalyses, PersonaTrial, TaskFiles, TrialJob
from ghostlab_formats.trials.policy import Policy
from ghostlab_formats.trials.questions import Questionnaire, SelfReportSchema

_PERSONA_KEYS = {"id", "persona_id", "dimensions"}
_FEEDBACK_PLACES = [f"{folder}/{FEEDBACK_FILE}" for folder in ("artifacts/app/output", "verifier", "logs/verifier")]


def read_job(folder: Path, root: Path | None = None, task: Path | None = None) -> TrialJob:
    """`task` takes the place of the one that each trial names."""
    for given in filter(None, (folder, root, task)):
        if not given.is_dir():
            raise UsageError(f"{given}: there is no such folder. Check the path.")
    trials = _trial_folders(folder)
    if not any(Path(trial, name).is_file() for trial in trials for name in (CONFIG_FILE, OUTPUT_FILE)):
        inner = max(folder.glob(f"*/*/{OUTPUT_FILE}"), default=None)
        advice = f"Did you mean {inner.parents[2]}?" if inner else f"Each is a folder in it with {OUTPUT_FILE}."
        raise UsageError(f"{folder}: it holds no trials. {advice}")
    reading = _Reading(folder, root, task)
    reading.job.trials = [reading.trial(trial) for trial in trials]
    reading.read_earlier_analyses(f"{folder}/{AGGREGATION_FILE}")
    return reading.job


def _trial_folders(folder: Path) -> list[str]:
    """As text, like every path of a trial here: `Path` objects would double the time that a large job takes."""
    if _is_a_run(folder):
        run_dirs = {row.artifacts.get("run_dir") for row in read_run(folder).results.results}
        return [os.path.normpath(folder.resolve() / run_dir) for run_dir in sorted(filter(None, run_dirs))]
    entries = (entry for entry in os.scandir(folder) if entry.is_dir() and not entry.name.startswith("."))
    paths = sorted(entry.path for entry in entries if entry.name not in ("_inputs", "_generated"))
    return [path for path in paths if not (path.endswith("-summary") and _is_a_run(Path(path)))]


def _is_a_run(folder: Path) -> bool:
    """A run of ours lists its conversations, so that those of other runs beside it are not counted."""
    return (folder / RESULTS).is_file() or (folder / SNAPSHOT).is_file()


class _Reading:
    def __init__(self, folder: Path, root: Path | None, task: Path | None) -> None:
        self.job = TrialJob(name=folder.resolve().name, tasks={}, personas=[], problems=[])
        self._roots = [root] if root else [*folder.resolve().parents[:2], Path()]
        self._task = str(task.resolve()) if task else None
        self._persona_by_path: dict[str, int | None] = {}
        self._persona_by_content: dict[tuple[str, ...], int] = {}

    def trial(self, folder: str) -> PersonaTrial:
        config_file, output_file = f"{folder}/{CONFIG_FILE}", f"{folder}/{OUTPUT_FILE}"
        config = self._object(config_file)
        task = self._task or _text_at(config, "task", "path")
        if task and task not in self.job.tasks:
            self.job.tasks[task] = self._read_task(self._locate(task, folder))
        persona = _text_at(config, "agent", "kwargs", "persona_path")
        if persona and persona not in self._persona_by_path:
            self._persona_by_path[persona] = self._read_persona(self._locate(persona, folder))
        feedback, feedback_file = self._feedback(folder)
        return PersonaTrial(
            completed=_exists(f"{folder}/{RESULT_FILE}"),
            task=task,
            persona=self._persona_by_path[persona] if persona else None,
            output=self._object(output_file),
            output_file=output_file,
            feedback=feedback,
            feedback_file=feedback_file,
        )

    def read_earlier_analyses(self, path: str) -> None:
        earlier = self._object(path, LARGEST_OUTPUT)
        contexts = _objects_at(earlier, "contexts")
        units = [unit for context in contexts for key in ("summaries", "judges") for unit in _objects_at(context, key)]
        units += _objects_at(earlier, "retiredUnits")
        self.job.earlier = EarlierAnalyses(
            model=_text_at(earlier, "reporting", "model"),
            units={str(unit.get("llmFingerprint")): unit for unit in units if unit.get("status") == "llm_completed"},
        )

    def _feedback(self, trial: str) -> tuple[JsonObject | None, str]:
        for path in _feedback_files(trial):
            if (feedback := self._object(path)) is not None:
                return feedback, path
        return None, ""

    def _locate(self, written: str, trial: str) -> str | None:
        # Our own trials keep their persona, and name it from the folder that holds them.
        for root in [*self._roots, trial.rpartition("/")[0]]:
            if _exists(path := written if written.startswith("/") else f"{root}/{written}"):
                return path
        advice = "Give --root, the folder that it starts from."
        self.job.problems.append(f"{trial}/{CONFIG_FILE}: '{written}' is not found. {advice}")
        return None

    def _read_task(self, located: str | None) -> TaskFiles:
        if located is None:
            return TaskFiles()
        files, folder = TaskFiles(), Path(located)
        if path := file_of(folder, POLICY):
            with self._noting_problems():
                files.policy, files.policy_file = read_document(path, Policy), str(path)
        if path := file_of(folder, STRATEGY):
            with self._noting_problems():
                files.strategy, files.strategy_file = read_document(path, Strategy), str(path)
        if path := file_of(folder, SELF_REPORT):
            with self._noting_problems():
                files.self_report = read_document(path, SelfReportSchema)
        if path := file_of(folder, QUESTIONNAIRE):
            with self._noting_problems():
                files.questionnaire = read_document(path, Questionnaire)
        return files

    def _read_persona(self, path: str | None) -> int | None:
        """Copies of one persona are one persona, and files that only share a name are not."""
        if path is None or (data := self._object(path)) is None:
            return None
        with self._noting_problems():
            persona = parse_document({key: data[key] for key in _PERSONA_KEYS & data.keys()}, PoolPersona, path)
            segments = persona.segments()
            content = (persona.identity(path.rpartition("/")[2].rpartition(".")[0]), *segments, *segments.values())
            if content not in self._persona_by_content:
                self._persona_by_content[content] = len(self.job.personas)
                self.job.personas.append(segments)
            return self._persona_by_content[content]
        return None

    def _object(self, path: str, max_bytes: int = MAX_BYTES) -> JsonObject | None:
        if _exists(path):
            with self._noting_problems():
                if isinstance(data := read_data(path, max_bytes=max_bytes, allow_nan=True), dict):
                    return data
                raise UsageError(f"{path}: the content must be a mapping of keys to values.")
        return None

    @contextmanager
    def _noting_problems(self) -> Iterator[None]:
        try:
            yield
        except UsageError as error:
            self.job.problems.append(str(error))


def _feedback_files(trial: str) -> Iterator[str]:
    yield from (f"{trial}/{place}" for place in _FEEDBACK_PLACES)
    if _exists(scratch := f"{trial}/artifacts/tmp"):
        yield from map(str, sorted(Path(scratch).rglob(FEEDBACK_FILE)))


def _exists(path: str) -> bool:
    return os.path.exists(path)  # noqa: PTH110


def _text_at(data: Any, *keys: str) -> str | None:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, str) else None


def _objects_at(data: JsonObject | None, key: str) -> list[JsonObject]:
    items = data.get(key) if data else None
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
