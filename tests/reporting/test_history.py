import json
import sqlite3
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from ghostlab.runs.history import RunHistory
from ghostlab_formats.agents.models import Usage
from ghostlab_formats.errors import HarnessError
from ghostlab_formats.targets.inventory import Inventory
from ghostlab_reporting.history import database, store
from ghostlab_reporting.history.location import VERSION_TABLE, locate
from ghostlab_reporting.history.tables import metadata
from support.postgres import running_postgres
from support.reports import BOOKSHOP, contract, finding, passing, report, row, run_request


@pytest.fixture(scope="module")
def postgres_socket():
    with running_postgres() as folder:
        yield folder


@pytest.fixture(params=["sqlite", "postgres"])
def db(request, tmp_path):
    if request.param == "sqlite":
        return str(tmp_path / "my 100% runs?" / "history.sqlite3")
    socket, name = request.getfixturevalue("postgres_socket"), f"db_{uuid.uuid4().hex}"
    with psycopg.connect(host=socket, user="lab", dbname="postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"postgresql://lab:hunter2@/{name}?host={socket}"


def remember(db, rows, **options):
    store.record(locate(db), report(rows, **options).results, "ready")


def alter(db, *statements):
    with database.writing(locate(db)) as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


def test_from_init_to_a_trend(cli, db, tmp_path):
    outputs = [cli("db", verb, "--db", db) for verb in ("verify", "init", "verify")]
    assert [done.returncode for done in outputs] == [1, 0, 0]
    assert not [done for done in outputs if "hunter2" in done.stdout + done.stderr]
    cli("check", "--db", db, "--", sys.executable, BOOKSHOP, "--fixed")
    cli("check", "--", sys.executable, BOOKSHOP, env={"GHOSTLAB_DB": db})
    history = json.loads(cli("history", "--db", db, "--json").stdout)
    assert [run["verdict"] for run in history["runs"]] == ["ready", "needs-work"]
    assert "valid-input@direct-mcp  changed  .F" in cli("history", "--db", db).stdout
    assert "Pass rate over 2 runs" in max(tmp_path.rglob("dashboard.html")).read_text()


def test_the_migrations_build_the_schema_that_the_code_expects(db):
    location = locate(db)
    if location.path:
        location.path.parent.mkdir()
    with database.reading(location) as connection:
        database.migrate(connection)
        assert database.revision(connection, location) == database.REVISIONS[-1]
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []


def test_an_older_schema_is_read_as_it_is_and_upgraded_by_a_write(db):
    remember(db, passing(1))
    later_tables = ("DROP TABLE history_inspections", "DROP TABLE history_steps")
    alter(db, *later_tables, f"UPDATE {VERSION_TABLE} SET version_num = 'r0001'")
    assert len(store.read_history(locate(db), None, 10).runs) == 1
    assert "ghostlab db init" in database.problems(locate(db))[0]
    remember(db, passing(1))
    assert (database.problems(locate(db)), len(store.read_history(locate(db), None, 10).runs)) == ([], 2)


def test_a_later_schema_is_left_alone(db):
    alter(db, f"UPDATE {VERSION_TABLE} SET version_num = 'r9999'")
    with pytest.raises(HarnessError, match="later version"):
        remember(db, passing(1))


def test_verify_finds_a_missing_table(db):
    alter(db, "DROP TABLE history_cases")
    assert database.problems(locate(db)) == ["The table history_cases is missing."]


def test_runs_that_end_together_are_each_recorded_once(db):
    runs = [report(passing(n + 1)).results for n in range(4)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda results: store.record(locate(db), results, None), runs * 2))
    assert [run.executed for run in store.read_history(locate(db), "notes", 10).runs] == [1, 2, 3, 4]


def test_flaky_cases_and_cost_over_time(db):
    odd = "'; DROP TABLE history_runs; --\0\ud800"
    timelines = {"steady": "....", "fixed": ".F..", odd: ".F.F", "outages": ".H.H"}
    spent = {"agent": Usage(requests=1, input_tokens=2**31, cost_usd=0.25)}
    for run in range(4):
        statuses = {".": "pass", "F": "fail", "H": "harness_error"}
        remember(db, [row(case, statuses[signs[run]], usage=spent) for case, signs in timelines.items()])
    remember(db, [row("steady", "fail")], target="other")
    history = store.read_history(locate(db), "notes", 10)
    assert [(case.case[:7], case.flaky) for case in history.unstable_cases] == [("'; DROP", True), ("fixed", False)]
    assert [run.pass_rate for run in history.runs] == [1, 0.3333, 1, 0.6667]
    assert {(run.tokens, run.cost_usd) for run in history.runs} == {(2**33, 1)}


def test_definitions_are_recorded_when_they_change(db):
    first, second = (Inventory(target_id="notes", tools=[{"name": name} for name in names]) for names in ("a", "ab"))
    for inventory, linted in [(first, None), (first, contract(finding())), (first, None), (second, None)]:
        RunHistory(db).record_inspection(inventory, linted)
    assert [(seen.tools, seen.errors) for seen in store.read_history(locate(db), None, 10).inspections] == [
        (1, 1),
        (2, None),
    ]


async def test_the_service_keeps_a_history_for_its_operator(lab, db, monkeypatch, tmp_path):
    monkeypatch.setenv("GHOSTLAB_DATABASE_URL", db)
    for _ in range(2):
        await lab.run(run_request(passing(1)), folder=tmp_path)
    assert "Pass rate over 2 runs" in (tmp_path / "dashboard.html").read_text()


async def test_a_database_that_is_down_does_not_cost_the_run(lab, monkeypatch, tmp_path):
    monkeypatch.setenv("GHOSTLAB_DATABASE_URL", f"postgresql://lab:hunter2@/lab?host={tmp_path}")
    events = []
    reply = await lab.run(run_request(passing(1)), on_event=events.append)
    (warning,) = (event.text for event in events if event.kind == "warning")
    assert (reply.readiness.verdict, "history" in warning, "hunter2" in warning) == ("ready", True, False)


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_a_ghostlab_database_is_never_altered(cli, tmp_path, journal):
    theirs = tmp_path / "ghostlab.sqlite3"
    with closing(sqlite3.connect(theirs)) as connection:
        connection.executescript(f"PRAGMA journal_mode={journal}; CREATE TABLE schema_migrations(version)")
    before = theirs.read_bytes()
    assert "left as it is" in cli("db", "init").stderr
    remember(theirs, passing(1))
    assert "notes" in cli("history").stdout
    assert theirs.read_bytes() == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["ghostlab-history.sqlite3", "ghostlab.sqlite3"]


def test_a_file_that_is_no_database_is_left_as_it_is(cli, tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("not a database\n" * 20)
    done = cli("db", "init", "--db", notes)
    assert (done.returncode, "cannot be read as a SQLite database" in done.stderr) == (1, True)
    with pytest.warns(match="Going on with no history"):
        RunHistory(str(notes)).record(report(passing(1)).results)
    assert notes.read_text() == "not a database\n" * 20
