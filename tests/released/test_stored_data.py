"""What each release wrote keeps opening. In each job, the scripted agent answers for rice and fails for flour."""

import json
import shutil
from pathlib import Path

import pytest

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/job.yaml"))
since_0_2 = pytest.mark.parametrize("job", RELEASES[1:], ids=lambda folder: folder.name, indirect=True)
FAILED = "semantic-agent-flour"


@pytest.fixture(autouse=True, params=RELEASES, ids=lambda folder: folder.name)
def job(request, tmp_path):
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)


@pytest.fixture
def run(tmp_path):
    return next(tmp_path.glob("workspace/test/*"))


@pytest.fixture
def dataset_run(tmp_path):
    return next(tmp_path.glob("runs/*-summary"))


def test_review_reaches_the_same_verdict(ghostlab):
    readiness = json.loads(ghostlab("review", "--json").out)
    assert (readiness["verdict"], [cluster["cases"] for cluster in readiness["failures"]]) == ("not-ready", [[FAILED]])


@pytest.mark.parametrize("command", ["test", "run-dataset --job job.yaml --dataset dataset"])
def test_resuming_keeps_every_result(ghostlab, run, dataset_run, command):
    folder = run if command == "test" else dataset_run
    stored = json.loads((folder / "results.json").read_text())
    done = ghostlab(*command.split(), "--resume", "--json")
    assert f"Resuming {folder.name}, and keeping {len(stored['results'])} results." in done.err
    assert json.loads(done.out)["totals"] == stored["totals"]


def test_runs_are_compared_and_drawn(ghostlab, run, dataset_run):
    for folder in (run, dataset_run):
        compared = json.loads(ghostlab("compare", "--base", folder, "--candidate", folder, "--json").out)
        assert (compared["compared"] >= 2, compared["changes"]) == (True, [])
        assert ghostlab("dashboard", folder).code == 0
        assert "You have 2 kg of rice." in (folder / "dashboard.html").read_text()


def test_traces_conversations_and_contracts_open(ghostlab, run, dataset_run, tmp_path):
    assert "tools/call stock_get" in ghostlab("trace", run, FAILED).out
    assert json.loads(ghostlab("evaluate", "--run", next(run.glob("*-rice")), "--json").out)["verdict"] == "pass"
    assert json.loads(ghostlab("scorecard", "--results", dataset_run, "--json").out)["pass_rate"] == 0.5
    discovery = next(tmp_path.glob("workspace/discover/*"))
    assert "0 breaking changes" in ghostlab("diff", discovery, discovery).out


def test_the_history_is_read_before_and_after_its_migration(ghostlab):
    before = json.loads(ghostlab("history", "--json").out)
    assert ([run["verdict"] for run in before["runs"]], len(before["inspections"])) == (["not-ready", None], 1)
    assert [ghostlab("db", verb, "--db", "workspace/ghostlab.sqlite3").code for verb in ("init", "verify")] == [0, 0]
    assert json.loads(ghostlab("history", "--json").out) == before


@since_0_2
def test_a_recording_is_replayed_and_a_check_is_drawn(cli, tmp_path):
    wrapper = tmp_path / "wrapper"
    replay = "check --spec local.yaml --skip-setup --upstream-recording ferries.har"
    assert "Verdict: ready (2 of 2 tools worked)" in cli(*replay.split(), cwd=wrapper).stdout
    (checked,) = wrapper.glob("checked/*")
    assert cli("dashboard", checked).returncode == 0
    assert "/departures" in (checked / "dashboard.html").read_text()


@since_0_2
def test_a_pinned_case_and_recorded_calls_still_tell_a_fix(cli, tmp_path):
    cafe, fixed = tmp_path / "cafe", {"CAFE_FIXED": "1"}
    tested = [cli("test", "--suite", "regression", "--strict", cwd=cafe, env=env).returncode for env in ({}, fixed)]
    assert tested == [1, 0]
    assert "it failed, and now it succeeds" in cli("replay", "runs", cwd=cafe, env=fixed).stdout
