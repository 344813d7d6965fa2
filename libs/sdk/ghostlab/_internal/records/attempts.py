"""Reading a benchmark's attempt records."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import filterfalse
from pathlib import Path
from typing import Literal, get_args

from pydantic import Field

from ghostlab_formats.agents.artifact_record import RECORD_FILE, ArtifactStatus, Exported
from ghostlab_formats.document import Document
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.reader import read_data, read_document
from ghostlab_formats.parsing.validation import InputWarning, parse_document
from ghostlab_formats.scoring.attempts import ATTEMPT_FILE, Attempt, AttemptReport
from ghostlab_formats.scoring.score_report import ScoreStatus

_STATUSES = get_args(Literal[ScoreStatus, ArtifactStatus, "not_scored", "not_started"])
_LARGEST_RUN_RECORD = 64 * 2**20


class _Run(Document):
    """The part of an artifact run's record that says what the agent wrote."""

    exports: list[Exported] = Field(default_factory=list)


def read_attempts(paths: Sequence[Path]) -> list[Attempt]:
    """Each path is a file with a record or a list of them, or a folder to search. No file counts twice."""
    files = {file.resolve(): file for path in paths for file in _files_at(path)}
    first_folder = paths[0] if paths[0].is_dir() else paths[0].parent
    records = [(attempt, file) for file in files.values() for attempt in _records_in(file)]
    beside = (file.parent / attempt.score_report for attempt, file in records if attempt.score_report)
    owned = {report.resolve() for report in beside if report.is_file()}
    for link in (each for path in paths for each in path.rglob("*") if each.is_symlink()):
        if any(file.resolve() not in files for file in link.rglob(ATTEMPT_FILE)):
            message = f"{link}: links are not followed, so its attempts do not count. Name it in another --attempts."
            warnings.warn(message, InputWarning, 2)
    return [_with_report(attempt, file, first_folder, owned) for attempt, file in records]


def _files_at(path: Path) -> list[Path]:
    files = sorted(filterfalse(_is_an_agents_work, path.rglob(ATTEMPT_FILE))) if path.is_dir() else [path]
    if not files:
        raise UsageError(f"{path}: it holds no {ATTEMPT_FILE} at any depth. Name a folder or a file of attempts.")
    return files


def _is_an_agents_work(file: Path) -> bool:
    """An agent can put a record with any score into a folder that its artifact run exports."""
    place = file.resolve()
    for folder in place.parents:
        with suppress(UsageError):
            if (folder / RECORD_FILE).is_file():
                exports = read_document(folder / RECORD_FILE, _Run, max_bytes=_LARGEST_RUN_RECORD).exports
                if any(folder / each.path == place for each in exports):
                    warnings.warn(f"{file}: an agent wrote this file, so it does not count.", InputWarning, 2)
                    return True
    return False


def _records_in(file: Path) -> Iterator[Attempt]:
    data = read_data(file)
    records = (
        {f"{file}, record {n}": each for n, each in enumerate(data, 1)} if isinstance(data, list) else {file: data}
    )
    if not records:
        raise UsageError(f"{file}: the list holds no attempts.")
    for source, record in records.items():
        attempt = parse_document(record, Attempt, source)
        if not (attempt.status or attempt.report or attempt.score_report):
            raise UsageError(f"{source}: an attempt needs a `status`, a `report` or a `score_report`.")
        if attempt.status and attempt.status not in _STATUSES:
            message = f"{source}: its `status` is {attempt.status!r}, and only 'scored' has a number."
            warnings.warn(message, InputWarning, 2)
        elif attempt.score is not None and not 0 <= attempt.score <= 1:
            warnings.warn(f"{source}: its `score` is not between 0 and 1, so it does not count.", InputWarning, 2)
        if attempt.tokens and not attempt.tokens.model_fields_set:
            attempt.tokens = None  # With no count that we know, it would be within every budget.
        yield attempt


def _with_report(attempt: Attempt, file: Path, first_folder: Path, owned: set[Path]) -> Attempt:
    """`owned` holds the reports that lie beside a record that names them."""
    if attempt.report or not attempt.score_report:
        return attempt
    # Ghostlab's records count from the first folder. A bare name there could be another attempt's report.
    beside, from_first = file.parent / attempt.score_report, first_folder / attempt.score_report
    from_root = not beside.is_file() and Path(attempt.score_report).parent.parts and from_first.is_file()
    from_root = from_root and from_first.resolve() not in owned
    try:
        return attempt.model_copy(update={"report": read_document(from_first if from_root else beside, AttemptReport)})
    except UsageError as error:
        if attempt.status in (None, "scored"):
            warnings.warn(f"{file}: its `score_report` is unreadable, so it has no number. {error}", InputWarning, 2)
        return attempt
