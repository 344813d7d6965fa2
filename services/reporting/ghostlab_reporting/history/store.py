"""Writes runs into the history, and reads trends out of it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from operator import attrgetter
from typing import Any

import sqlalchemy as sa

from ghostlab_formats.document import fingerprint, now_iso
from ghostlab_formats.reports.history import History, HistoryStep, Inspection, RunPoint, UnstableCase
from ghostlab_formats.reports.results import Results
from ghostlab_formats.targets.contract import Contract
from ghostlab_formats.targets.inventory import Inventory
from ghostlab_formats.text.markdown import visible
from ghostlab_reporting.history.database import reading, revision, writing
from ghostlab_reporting.history.location import Location
from ghostlab_reporting.history.tables import cases, inspections, runs, steps
from ghostlab_reporting.tally import run_point

TREND_LENGTH = 30


def record(location: Location, results: Results, verdict: str | None) -> None:
    """Recording a run again, as a replayed work item does, changes nothing."""
    run_id = _id_of(results)
    with writing(location) as connection:
        if connection.scalar(sa.select(runs.c.id).where(runs.c.id == run_id)) is None:
            _insert(connection, results, verdict)


def revise(location: Location, results: Results, verdict: str | None) -> None:
    """Brings a recorded run in step with verdicts that came later. A run that agrees with them is not written to."""
    run_id, now = _id_of(results), run_point(results, verdict)
    with reading(location) as connection:
        found = _rows_if_present(connection, runs, sa.select(runs).where(runs.c.id == run_id))
    figures = attrgetter("passed", "executed", "scope")
    if found and (figures(found[0]) != figures(now) or (verdict and not found[0].verdict)):
        with writing(location) as connection:
            connection.execute(cases.delete().where(cases.c.run_id == run_id))
            connection.execute(runs.delete().where(runs.c.id == run_id))
            _insert(connection, results, verdict)


def _id_of(results: Results) -> str:
    return results.run_id or fingerprint([results.id, results.generated_at])


def _insert(connection: sa.Connection, results: Results, verdict: str | None) -> None:
    run_id, point = _id_of(results), run_point(results, verdict)
    outcomes: dict[tuple[str, str], Counter[bool]] = defaultdict(Counter)
    for row in results.results:
        if row.executed:
            outcomes[visible(row.case), visible(row.host)][row.failed] += 1
    case_rows = [
        {"run_id": run_id, "case_id": case, "host": host, "passed": failed[False], "failed": failed[True]}
        for (case, host), failed in outcomes.items()
    ]
    connection.execute(runs.insert(), {"id": run_id, **{name: getattr(point, name) for name in RunPoint.model_fields}})
    if case_rows:
        connection.execute(cases.insert(), case_rows)


def record_inspection(location: Location, inventory: Inventory, contract: Contract | None) -> None:
    """Adds a row only when the definitions differ from the last that were seen."""
    seen = Inspection(
        target=visible(inventory.target_id),
        seen_at=now_iso(),
        server=visible(inventory.server_label),
        fingerprint=fingerprint(inventory.model_dump(mode="json", exclude={"lint"})),
        tools=len(inventory.tools),
    )
    if contract:
        severities = Counter(finding.severity for finding in contract.findings)
        seen.errors, seen.warnings = severities["error"], severities["warning"]
    own = inspections.c.target == seen.target
    with writing(location) as connection:
        last = connection.execute(sa.select(inspections).where(own).order_by(inspections.c.seen_at.desc())).first()
        if last is None or last.fingerprint != seen.fingerprint:
            connection.execute(inspections.insert(), seen.to_data())
        elif contract:
            update = inspections.update().where(own, inspections.c.seen_at == last.seen_at)
            connection.execute(update.values(errors=seen.errors, warnings=seen.warnings))


def record_step(location: Location, step: HistoryStep) -> None:
    with writing(location) as connection:
        connection.execute(steps.insert(), step.model_dump() | {"path": visible(step.path)})


def earlier_runs(location: Location, target: str, before: str | None = None) -> list[RunPoint]:
    if location.is_missing:
        return []
    with reading(location) as connection:
        if revision(connection, location) is None:
            return []
        query = _latest(target, TREND_LENGTH)
        return _points(connection.execute(query.where(runs.c.finished_at < before) if before else query).all())


def read_history(location: Location, target: str | None, limit: int) -> History:
    if location.is_missing:
        return History()
    with reading(location) as connection:
        if revision(connection, location) is None:
            return History()
        latest = _latest(target, limit)
        points = _points(connection.execute(latest).all())
        unstable = _unstable_cases(connection, latest.subquery())
        return History(
            runs=points,
            unstable_cases=unstable,
            inspections=_inspections(connection, target, limit),
            steps=_steps(connection, limit) if target is None else [],
        )


def _steps(connection: sa.Connection, limit: int) -> list[HistoryStep]:
    rows = _rows_if_present(connection, steps, sa.select(steps).order_by(steps.c.finished_at.desc()).limit(limit))
    return [HistoryStep.model_validate(row._asdict()) for row in reversed(rows)]


def _rows_if_present(connection: sa.Connection, table: sa.Table, query: sa.Select[Any]) -> Sequence[sa.Row[Any]]:
    """Reading never migrates, so an older schema may lack the table."""
    return connection.execute(query).all() if sa.inspect(connection).has_table(table.name) else []


def _inspections(connection: sa.Connection, target: str | None, limit: int) -> list[Inspection]:
    query = sa.select(inspections).order_by(inspections.c.seen_at.desc()).limit(limit)
    query = query if target is None else query.where(inspections.c.target == visible(target))
    rows = _rows_if_present(connection, inspections, query)
    return [Inspection.model_validate(row._asdict()) for row in reversed(rows)]


def _latest(target: str | None, limit: int) -> sa.Select[Any]:
    query = sa.select(runs).order_by(runs.c.finished_at.desc()).limit(limit)
    return query if target is None else query.where(runs.c.target == visible(target))


def _points(latest_first: Sequence[sa.Row[Any]]) -> list[RunPoint]:
    return [RunPoint.model_validate(row._asdict()) for row in reversed(latest_first)]


def _unstable_cases(connection: sa.Connection, chosen: sa.Subquery) -> list[UnstableCase]:
    query = (
        sa.select(chosen.c.target, cases.c.case_id, cases.c.host, cases.c.passed, cases.c.failed)
        .join_from(cases, chosen, cases.c.run_id == chosen.c.id)
        .order_by(chosen.c.finished_at, cases.c.case_id)
    )
    timelines = defaultdict(list)
    for target, case, host, passed, failed in connection.execute(query):
        timelines[target, case, host].append("mixed" if passed and failed else "fail" if failed else "pass")
    unstable = [
        UnstableCase(target=target, case=case, host=host, outcomes=outcomes, flaky=_is_flaky(outcomes))
        for (target, case, host), outcomes in timelines.items()
        if set(outcomes) not in ({"pass"}, {"fail"})
    ]
    return sorted(unstable, key=lambda each: not each.flaky)


def _is_flaky(outcomes: Sequence[str]) -> bool:
    """A regression and then its fix are two changes, so it takes three, or attempts of one run that disagree."""
    return "mixed" in outcomes or sum(earlier != later for earlier, later in pairwise(outcomes)) > 2
