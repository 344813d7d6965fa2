"""The lab as separate processes on NATS."""

import json
import os
import signal
import stat
import subprocess
import sys

import pytest

from ghostlab_cli.stack import SERVICES
from support.commands import Cli, clean_environment, wait_until
from support.paced_run import paced_run
from support.programs import ROOT, TIME_SERVER
from support.reports import BOOKSHOP
from support.stack import running_stack


def test_the_demo_shows_a_verdict_and_one_trace_across_the_services(tmp_path):
    demo = [sys.executable, ROOT / "docs/examples/demo/demo.py", "--server", TIME_SERVER]
    done = subprocess.run(demo, cwd=tmp_path, env=clean_environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Verdict: ready" in done.stdout
    assert "conversations were scripted" in done.stdout
    assert "─ tools/call get_current_time" in done.stdout

    (spans_file,) = tmp_path.glob(".ghostlab/demo/workspace/test/*/spans.jsonl")
    spans = [json.loads(line) for line in spans_file.read_text().splitlines()]
    (root,) = [span for span in spans if span["name"] == "case semantic-agent-time-in-tokyo"]
    trace = {span["span_id"]: span for span in spans if span["trace_id"] == root["trace_id"]}
    services = {span["service"] for span in trace.values()}
    assert services == {"gateway", "planner", "conversation", "sandbox-broker", "judge", "reporting"}
    assert [span for span in trace.values() if span["parent_id"] not in trace] == [root]
    assert root["linked_trace_ids"] == [next(span["trace_id"] for span in spans if "/Submit" in span["name"])]
    assert json.loads((tmp_path / ".ghostlab/demo/lab/pids.json").read_text()) == {}


def test_up_keeps_its_token_private_and_its_folder_to_itself(stack, cli):
    assert stat.S_IMODE((stack.state / "env").stat().st_mode) == 0o600
    assert set(stack.pids) == {"nats", *SERVICES}
    same_folder = cli("up", "--state-dir", stack.state, "--port", 0)
    assert (same_folder.returncode, "already running" in same_folder.stderr) == (2, True)
    same_port = cli("up", "--port", stack.env["GHOSTLAB_GATEWAY"].split(":")[1])
    assert (same_port.returncode, "Change --port" in same_port.stderr) == (2, True)


@pytest.mark.parametrize(
    ("version", "nodes", "is_refused"),
    [("2.9.10", 3, True), ("2.10.9", 3, True), ("2.9.10", 1, False), ("2.10.27", 3, False)],
)
def test_up_refuses_to_cluster_an_old_nats(tmp_path, version, nodes, is_refused):
    (program := tmp_path / "nats-server").write_text(f"#!/bin/sh\necho nats-server: v{version}\n")
    program.chmod(0o755)
    done = Cli(tmp_path, {"PATH": f"{tmp_path}:{clean_environment()['PATH']}"})(
        "up", "--port", 0, "--nats-nodes", nodes
    )
    said = f"needs nats-server 2.10.27 or later, and {program} is {version}" if is_refused else "did not start"
    assert (done.returncode, said in done.stderr) == (2 if is_refused else 1, True), done
    assert (tmp_path / ".ghostlab").exists() != is_refused


def test_a_failed_start_shows_its_own_error_and_no_earlier_one(tmp_path):
    (logs := tmp_path / "state/logs").mkdir(parents=True)
    (logs / "gateway.log").write_text("error: since repaired\n")
    done = Cli(tmp_path, {"GHOSTLAB_MAX_CASES": "many"})("up", "--state-dir", "state", "--port", 0)
    assert (done.returncode, "GHOSTLAB_MAX_CASES" in done.stderr, "repaired" in done.stderr) == (1, True, False), done


def test_a_detached_run_is_listed_watched_and_streamed(stack, tmp_path):
    cli = Cli(tmp_path, stack.env)
    run_id = cli("check", "--detach", "--", sys.executable, BOOKSHOP, "--fixed").stdout.strip()
    watched = cli("watch", run_id, "--output-dir", "fetched")
    assert (watched.returncode, "Verdict: ready" in watched.stdout) == (0, True), watched
    results = json.loads((tmp_path / "fetched/results.json").read_text())["results"]
    events = [
        json.loads(line) for line in cli("events", "--run", run_id, "--type", "case_finished").stdout.splitlines()
    ]
    assert sorted(event["case"]["case"] for event in events) == sorted(row["case"] for row in results)
    assert {run["run_id"]: run["verdict"] for run in json.loads(cli("runs", "--json").stdout)}[run_id] == "ready"
    assert "had already ended" in cli("cancel", run_id).stdout


def test_watch_exits_with_a_bad_verdict(stack, tmp_path):
    cli = Cli(tmp_path, stack.env)
    run_id = cli("check", "--detach", "--", sys.executable, BOOKSHOP).stdout.strip()
    assert cli("watch", run_id).returncode == 1
    example = [sys.executable, ROOT / "docs/examples/events/follow_run.py", run_id]
    done = subprocess.run(example, cwd=tmp_path, env=clean_environment(stack.env), capture_output=True, text=True)
    assert (done.returncode, "error, owned by target" in done.stdout) == (1, True), done
    assert (tmp_path / run_id / "readiness.json").exists()


def test_cancel_stops_a_detached_run_and_keeps_what_finished(stack, tmp_path):
    with paced_run(tmp_path, stack.env, cases=6, concurrency=2, flags=["--detach"]) as run:
        run.allow(2)
        assert run.client.wait(120) == 0
        run_id = run.output.split()[-1]
        wait_until(lambda: run.asked[2] and run.asked[3])
        assert "is cancelled" in run.cli("cancel", run_id).stdout
        watched = run.cli("watch", run_id)
        assert (watched.returncode, watched.stdout.count("  pass  ")) == (130, 2)
        assert len(list(tmp_path.glob(f"runs/{run_id}/*/verdict.json"))) == 2
        wait_until(lambda: not run.servers_left())


@pytest.fixture(scope="module")
def own_stack(tmp_path_factory):
    with running_stack(tmp_path_factory.mktemp("killed"), env={"GHOSTLAB_HEARTBEAT_SECONDS": "1"}) as running:
        yield running


@pytest.mark.parametrize("victim", ["conversation", "planner", "sandbox-broker", "gateway", "nats"])
def test_a_kill_in_mid_run_loses_and_doubles_no_result(own_stack, tmp_path, victim):
    with paced_run(tmp_path, own_stack.env, cases=6, concurrency=2) as run:
        run.allow(2)
        run.wait_until_finished(2)
        wait_until(lambda: run.asked[2] and run.asked[3])
        killed = own_stack.pids[victim]
        os.kill(killed, signal.SIGKILL)
        run.allow(6)
        assert run.client.wait(240) == 0, run.output
        assert sorted(run.finished) == list(range(6))
        assert [(row["case"], row["status"]) for row in run.results] == [(f"case-{n}", "pass") for n in range(6)]
        assert own_stack.pids[victim] != killed
        wait_until(lambda: not run.servers_left())


def test_up_refuses_local_unless_allowed(own_stack, tmp_path):
    refused = Cli(tmp_path, own_stack.env)("check", "--sandbox", "local", "--", TIME_SERVER)
    assert (refused.returncode, "--allow-local" in refused.stderr) == (2, True)
