"""The plugin in another project's test run."""

import re
import subprocess
import sys

import pytest

from support.commands import clean_environment
from support.jobs import call_case, read_json, write_plan, write_spec
from support.targets import server_command


@pytest.fixture
def run_pytest(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "pytest", "-rA", "-p", "no:asyncio", "-p", "no:hypothesispytest", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=clean_environment(), capture_output=True, text=True).stdout

    return run


def outcomes(printed):
    return {name: word for word, name in re.findall(r"^([A-Z]+) \S+::([\w-]+)", printed, re.MULTILINE)}


@pytest.fixture
def job(tmp_path):
    write_spec(
        tmp_path,
        server_command("depot", "dies_on_quote", "indexes_the_text"),
        setup={"teardown": [{"id": "count", "command": "sh -c 'echo ran >> runs.txt'"}]},
        review={"baseline": [{"kind": "internal_error", "reason": "Known."}]},
    )
    cases = [
        call_case("depot", "get_depot"),
        call_case("listing", "list_parcels"),
        call_case("quote", "find_parcels", "edge", text="'"),
        call_case("blank", "find_parcels", "edge", text=""),
        call_case("unwanted", "get_depot") | {"status": "rejected"},
    ]
    write_plan(tmp_path, cases)


def test_a_project_that_does_not_use_it_imports_only_the_plugin(run_pytest, tmp_path, job):
    (tmp_path / "test_other.py").write_text(
        "import sys\n"
        "def test_modules():\n"
        "    ours = {name for name in sys.modules if name.startswith(('ghostlab', 'pydantic', 'grpc'))}\n"
        "    assert ours == {'ghostlab', 'ghostlab.pytest_plugin'}\n"
    )
    assert outcomes(printed := run_pytest()) == {"test_modules": "PASSED"}, printed


def test_each_case_is_a_test_and_all_workers_share_one_run(run_pytest, tmp_path, job):
    (tmp_path / "test_own.py").write_text(
        "def test_name(ghostlab_server):\n"
        f"    assert ghostlab_server({server_command('depot')}).call('get_depot').data['name'] == 'North Quay'\n"
    )
    printed = run_pytest("ghostlab.yaml", "test_own.py", "-n", "2")
    expected = {"depot": "PASSED", "listing": "PASSED", "quote": "FAILED", "blank": "XFAIL", "test_name": "PASSED"}
    assert outcomes(printed) == expected, printed
    assert "server_crashed in tool:find_parcels" in printed
    assert (tmp_path / "runs.txt").read_text() == "ran\n"


def test_k_runs_only_the_cases_that_it_selects(run_pytest, tmp_path, job):
    printed = run_pytest("ghostlab.yaml", "-k", "smoke and not listing")
    assert outcomes(printed) == {"depot": "PASSED"}, printed
    [results] = tmp_path.rglob("results.json")
    assert [row["case"] for row in read_json(results)["results"]] == ["depot"]


def test_a_failed_setup_is_an_error_and_no_failure_of_the_server(run_pytest, tmp_path, job):
    write_spec(tmp_path, setup={"commands": [{"id": "database", "command": "false"}]})
    printed = run_pytest("ghostlab.yaml::depot")
    assert (outcomes(printed), "database" in printed) == ({"depot": "ERROR"}, True), printed


def test_a_job_with_no_plan_says_how_to_make_one(run_pytest, tmp_path):
    write_spec(tmp_path)
    assert "there is no such plan. Run `ghostlab discover" in run_pytest("ghostlab.yaml")
