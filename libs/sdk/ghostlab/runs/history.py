"""The history database on the user's own machine, or at a URL that they name."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ghostlab.frontend import warn
from ghostlab.jobs.job import Job
from ghostlab.options import AnyPath
from ghostlab_formats.agents.models import Usage
from ghostlab_formats.document import now_iso
from ghostlab_formats.errors import GhostlabError
from ghostlab_formats.reports.history import History, HistoryStep, RunPoint
from ghostlab_formats.reports.results import Results
from ghostlab_formats.targets.contract import Contract
from ghostlab_formats.targets.inventory import Inventory
from ghostlab_reporting.history.location import Location, locate

DATABASE_FILE = "ghostlab.sqlite3"


def find_database(db: AnyPath | None, workspace: Path | None = None) -> Location:
    """`--db`, else a URL in GHOSTLAB_DB, else the job's own file, else the file in GHOSTLAB_DB, else one here."""
    configured = os.environ.get("GHOSTLAB_DB", "")
    if db or workspace is None or "://" in configured:
        return locate(str(db or "") or configured or DATABASE_FILE)
    return locate(workspace / DATABASE_FILE)


class RunHistory:
    """The history around one run. A database that fails costs a warning, never the run.

    SQLAlchemy is slow to import, so each method imports the store once it has work for it.
    """

    def __init__(self, db: AnyPath | None, workspace: Path | None = None) -> None:
        self._location: Location | None = None
        with self._unless_it_fails():
            self._location = find_database(db, workspace)

    def earlier_runs(self, target_id: str, before: str | None = None) -> list[RunPoint]:
        if self._location and not self._location.is_missing:
            from ghostlab_reporting.history import store

            with self._unless_it_fails():
                return store.earlier_runs(self._location, target_id, before)
        return []

    def record(self, results: Results, verdict: str | None = None) -> None:
        if self._location and not results.partial:
            from ghostlab_reporting.history import store

            with self._unless_it_fails():
                store.record(self._location, results, verdict)

    def revise(self, results: Results, verdict: str | None) -> None:
        if self._location and not self._location.is_missing and not results.partial:
            from ghostlab_reporting.history import store

            with self._unless_it_fails():
                store.revise(self._location, results, verdict)

    def record_inspection(self, inventory: Inventory, contract: Contract | None) -> None:
        if self._location:
            from ghostlab_reporting.history import store

            with self._unless_it_fails():
                store.record_inspection(self._location, inventory, contract)

    def record_step(self, step: HistoryStep) -> None:
        if self._location:
            from ghostlab_reporting.history import store

            with self._unless_it_fails():
                store.record_step(self._location, step)

    @contextmanager
    def _unless_it_fails(self) -> Iterator[None]:
        try:
            yield
        except GhostlabError as error:
            self._location = None
            warn(f"Going on with no history. {error}")


def history_if_asked(db: AnyPath | None) -> RunHistory | None:
    """For commands that leave no database behind unless one is named."""
    return RunHistory(db) if db or os.environ.get("GHOSTLAB_DB") else None


def note_step(db: AnyPath | None, command: str, path: Path, outcome: str, usage: Usage | None = None) -> None:
    if history := history_if_asked(db):
        step = HistoryStep(finished_at=now_iso(), path=str(path.absolute()), command=command, outcome=outcome)
        if usage:
            step.tokens, step.cost_usd = usage.tokens, usage.cost_usd
        history.record_step(step)


def read_history(db: str | None, job: Job | None, limit: int) -> tuple[History, str]:
    """The runs of the job, or with none those of every target, and the database's name."""
    from ghostlab_reporting.history import database, store

    location = find_database(db, job.workspace if job else None)
    return store.read_history(location, job.spec.id if job else None, limit), database.describe(location)


class DatabaseState(NamedTuple):
    name: str
    schema: str
    problems: list[str]


def examine_database(db: str | None, *, initialize: bool) -> DatabaseState:
    """Creates the tables or brings them up to date, or else checks them and changes nothing."""
    from ghostlab_reporting.history import database

    location = find_database(db)
    if location.in_place_of:
        warn(f"{location.in_place_of} is another program's database, so it is left as it is. Ours lies beside it.")
    if initialize:
        database.initialize(location)
    problems = [] if initialize else database.problems(location)
    return DatabaseState(database.describe(location), database.REVISIONS[-1], problems)
