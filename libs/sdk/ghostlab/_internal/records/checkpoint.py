"""The results of a run that is under way, kept so that `--resume` repeats only what did not finish."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ghostlab._internal.records.regrading import regraded
from ghostlab.jobs.job import LARGEST_OUTPUT, Job
from ghostlab_client.events import Event
from ghostlab_client.run_folder import JOURNAL
from ghostlab_formats.document import json_bytes, now_iso
from ghostlab_formats.errors import UsageError
from ghostlab_formats.files import append_line, replacing, write_atomically
from ghostlab_formats.parsing.reader import read_document
from ghostlab_formats.reports.results import EXECUTED, CaseResult, Results, RunHeader
from ghostlab_formats.reports.statistics import rate

RESULTS = "results.json"
SNAPSHOT = "results.partial.json"

_SKIPS_WORTH_ANOTHER_TRY = ("stopped", "unavailable", "needs_approval", "needs_fixture", "needs_network")


class Checkpoint:
    """Appends each row to a journal, and holds none. The snapshot is rewritten ever more rarely, to stay linear."""

    def __init__(self, folder: Path, header: RunHeader, kept: list[CaseResult]) -> None:
        self.totals = Counter[str](row.status for row in kept)
        self._folder = folder
        self._header = header
        self._kept = kept
        self.save_snapshot()
        write_atomically(folder / JOURNAL, "")

    def record(self, event: Event) -> None:
        if event.type != "case_finished" or event.document is None:
            return
        append_line(self._folder / JOURNAL, json_bytes(event.document))
        self.totals[event.document["status"]] += 1
        if self.totals.total() > self._rows_in_snapshot * 1.5:
            self.save_snapshot()

    def save_snapshot(self) -> None:
        self._rows_in_snapshot = self.totals.total()
        opening, _, closing = json_bytes(_partial_results(self._header, self.totals, [])).rpartition(b"]")
        with replacing(self._folder / SNAPSHOT) as file:
            file.write(opening)
            file.writelines(b"," + row if index else row for index, row in enumerate(self._rows()))
            file.write(b"]" + closing)

    def discard(self) -> None:
        for name in (SNAPSHOT, JOURNAL):
            (self._folder / name).unlink(missing_ok=True)

    def _rows(self) -> Iterator[bytes]:
        yield from map(json_bytes, self._kept)
        # Only those that were appended in full: a full disk may leave half a line.
        if appended := self.totals.total() - len(self._kept):
            with (self._folder / JOURNAL).open("rb") as journal:
                yield from islice(journal, appended)


def results_in(folder: Path) -> Results | None:
    """The results of the folder's run, marked `partial` if it did not finish."""
    if not (folder / SNAPSHOT).exists():
        return read_results(folder / RESULTS) if (folder / RESULTS).exists() else None
    snapshot = read_results(folder / SNAPSHOT)
    rows = {row.ref.key: row for row in [*snapshot.results, *_journal_rows(folder / JOURNAL)]}
    return _partial_results(snapshot, Counter(row.status for row in rows.values()), list(rows.values()))


def read_results(path: Path) -> Results:
    return read_document(path, Results, max_bytes=LARGEST_OUTPUT)


class Resumable(NamedTuple):
    folder: Path
    kept: list[CaseResult]
    """The rows that need no second try."""
    is_finished: bool
    """Nothing is left that would show the target as it is now."""
    superseded: list[CaseResult]

    @property
    def would_only_repeat_a_pass(self) -> bool:
        return self.is_finished and not any(row.failed and row.accepted is None for row in self.kept)


def resumable(job: Job, header: RunHeader) -> Resumable | None:
    """The latest run of the same plan, filters and hosts."""
    for folder in job.run_folders("test"):
        with suppress(UsageError):
            if (earlier := results_in(folder)) and _scope(earlier) == _scope(header) and _same_inputs(earlier, header):
                rows = regraded(earlier.results, folder)
                is_finished = not earlier.partial and not any(map(_was_cut_short, rows))
                return Resumable(folder, list(filter(stands, rows)), is_finished, paid_for_in_vain(rows))
    return None


def _was_cut_short(row: CaseResult) -> bool:
    return row.status in ("error", "harness_error") or row.skip_reason == "stopped"


def _scope(header: RunHeader) -> object:
    filters = header.filters
    hosts = sorted(host["id"] for host in header.hosts)
    narrowed = (sorted(filters.suites or []), sorted(filters.cases), filters.approved_only)
    return header.plan_generated_at, header.attempts, hosts, narrowed


def _same_inputs(earlier: RunHeader, header: RunHeader) -> bool:
    """Catches an edit to a case, a scenario, the target, a schema or a runner. Ghostlab's own results cannot tell."""
    keys = ("inputs", "schemas", "lineups", "sources")
    return all(earlier.fingerprint.get(key) in (None, header.fingerprint.get(key)) for key in keys)


def stands(row: CaseResult) -> bool:
    return row.status not in ("error", "harness_error") and row.skip_reason not in _SKIPS_WORTH_ANOTHER_TRY


def paid_for_in_vain(rows: list[CaseResult]) -> list[CaseResult]:
    """What a resumed run needs of the rows that it replaces, to keep to its budget."""
    return [CaseResult.of(row.ref, row.status, usage=row.usage) for row in rows if row.usage and not stands(row)]


def _journal_rows(path: Path) -> list[CaseResult]:
    rows = []
    for line in path.read_bytes().split(b"\n") if path.exists() else []:
        # A process that is killed may leave half a line.
        with suppress(ValueError):
            rows.append(CaseResult.model_validate(json.loads(line)))
    return rows


def _partial_results(header: RunHeader, totals: Counter[str], rows: list[CaseResult]) -> Results:
    executed = sum(totals[status] for status in EXECUTED)
    return Results(
        **{name: getattr(header, name) for name in RunHeader.model_fields},
        generated_at=now_iso(),
        totals={"pass": 0, "fail": 0, "skip": 0, "error": 0, **totals},
        executed=executed,
        pass_rate=rate(totals["pass"], executed),
        partial=True,
        results=rows,
    )
