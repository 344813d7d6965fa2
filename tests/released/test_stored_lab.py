"""A lab of this version takes over the streams that each release left, stopped in mid-work by freeze_lab.py."""

import json
import tarfile
from pathlib import Path
from types import SimpleNamespace

import grpc
import pytest

from ghostlab_wire.v1 import common_pb2, gateway_pb2
from ghostlab_wire.v1.gateway_pb2_grpc import GatewayServiceStub
from support.commands import Cli
from support.conversations import EXAMPLES
from support.stack import running_stack

LABS = sorted(Path(__file__).parent.glob("labs/*"))


@pytest.fixture(scope="module", params=LABS, ids=lambda folder: folder.name)
def upgraded(request, tmp_path_factory):
    state = tmp_path_factory.mktemp("upgraded")
    with tarfile.open(request.param / "streams.tar.gz") as archive:
        archive.extractall(state)
    with running_stack(state, env={"GHOSTLAB_RETENTION_DAYS": "36500"}) as stack:
        runs = json.loads((request.param / "runs.json").read_text())
        yield SimpleNamespace(stored=request.param, runs=runs, env=stack.env, cli=Cli(state, stack.env))


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_a_finished_run_keeps_its_events_and_files(upgraded, tmp_path):
    run = upgraded.runs["finished"]
    assert lines(upgraded.cli("events", "--run", run).stdout) == lines((upgraded.stored / "events.jsonl").read_text())
    assert upgraded.cli("watch", run, "--output-dir", tmp_path).returncode == 0
    assert (tmp_path / "results.json").read_text() == (upgraded.stored / "results.json").read_text()


def test_a_subscriber_goes_on_where_it_was(upgraded):
    events = lines(upgraded.cli("events", "--durable", "bot").stdout)
    assert {event["run_id"] for event in events} >= {upgraded.runs["running"], upgraded.runs["waiting"]}
    assert upgraded.runs["finished"] not in {event["run_id"] for event in events}


def test_a_finished_run_is_told_by_the_typed_call(upgraded):
    with grpc.insecure_channel(upgraded.env["GHOSTLAB_GATEWAY"]) as channel:
        run = GatewayServiceStub(channel).GetRun(
            gateway_pb2.GetRunRequest(run_id=upgraded.runs["finished"]),
            metadata=[("authorization", f"Bearer {upgraded.env['GHOSTLAB_TOKEN']}")],
        )
    totals = json.loads((upgraded.stored / "results.json").read_text())["totals"]
    assert (run.verdict, getattr(run.counts, "pass")) == (common_pb2.VERDICT_READY, totals["pass"])


@pytest.mark.parametrize(("stage", "has_rows"), [("waiting", False), ("running", True)])
def test_a_run_in_flight_goes_on_or_ends_with_a_clear_error_and_keeps_its_rows(upgraded, tmp_path, stage, has_rows):
    run, can_go_on = upgraded.runs[stage], upgraded.stored.name != "0.1.0"
    if can_go_on and stage == "running":  # Its server never answers.
        assert upgraded.cli("cancel", run).returncode == 0
    watched = upgraded.cli("watch", run, "--output-dir", tmp_path)
    assert ("The lab was upgraded while this run was under way" not in watched.stderr) == can_go_on
    assert (watched.returncode == 0) == (can_go_on and stage == "waiting"), watched.stderr
    assert (tmp_path / "results.partial.jsonl").exists() == has_rows


def test_new_work_runs_on_the_old_queues(upgraded, tmp_path):
    done = upgraded.cli("check", "--output-dir", tmp_path, "--", "python3", EXAMPLES / "conversations/pantry.py")
    assert done.returncode == 0, done.stderr
