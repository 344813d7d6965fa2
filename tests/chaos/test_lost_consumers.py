"""A NATS cluster whose work stream is sound, while some of its consumers can never elect a leader."""

import os
import shutil
import signal

import pytest

from support.commands import wait_until
from support.paced_run import paced_run
from support.stack import running_stack

pytestmark = [pytest.mark.chaos, pytest.mark.timeout(900)]

CONSUMERS = ["conversation-converse", "planner-run_episodes"]


def log_of(stack, name):
    return (stack.state / f"logs/{name}.log").read_text()


def restart_without_consumers(stack, node):
    """A file in place of a consumer's folder keeps the node from loading it, and the node does not try again."""
    pid = stack.pids[node]
    places = [stack.state / node / "jetstream/$G/streams/ghostlab-work/obs" / name for name in CONSUMERS]
    os.kill(pid, signal.SIGSTOP)
    for place in places:
        shutil.rmtree(place)
        place.touch()
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: all(f"failed for '$G > ghostlab-work > {name}'" in log_of(stack, node) for name in CONSUMERS))
    return places


def test_a_run_outlives_the_consumers_of_its_queues(tmp_path):
    with (
        running_stack(tmp_path / "lab", "--replicas", 2, "--nats-nodes", 3) as stack,
        paced_run(tmp_path, stack.env, cases=20) as run,
    ):
        run.allow(6)
        run.wait_until_finished(6)
        for place in [*restart_without_consumers(stack, "nats"), *restart_without_consumers(stack, "nats-2")]:
            place.unlink()
        run.allow(10)
        for service in ("conversation", "planner"):
            wait_until(lambda name=service: "made anew" in log_of(stack, name) + log_of(stack, f"{name}-2"), 200)
        run.allow(20)
        assert run.client.wait(300) == 0, run.output
        assert [row["status"] for row in run.results] == ["pass"] * 20
        assert sorted(run.finished) == list(range(20))
        wait_until(lambda: not run.servers_left())
