"""`make chaos`. CHAOS_CASES and CHAOS_SEED change the size and the order; the figures go to stdout."""

import json
import os
import random
import signal
import sys
import time
from contextlib import suppress

import httpx
import pytest

from ghostlab_cli.stack import SERVICES
from support.commands import wait_until
from support.paced_run import paced_run
from support.programs import ROOT
from support.stack import running_stack

pytestmark = [pytest.mark.chaos, pytest.mark.timeout(3600)]

CASES = int(os.environ.get("CHAOS_CASES", 1000))
SEED = int(os.environ.get("CHAOS_SEED", 1))
CONCURRENCY = 6
PAUSE_SECONDS = 16
"""Longer than the four missed heartbeats after which work is given to another replica."""
RESUME_SECONDS = 30
NATS_NODES = ["nats", "nats-2", "nats-3"]


def faults():
    """A kill takes both replicas of a service, and a pause takes each in turn, so that none can miss the work."""
    yield "pause", ["client"]
    for service in SERVICES:
        yield "kill", [service, f"{service}-2"]
        yield "pause", [service]
        yield "pause", [f"{service}-2"]
    for node in NATS_NODES:
        yield "kill", [node]
        yield "pause", [node]


def is_ready(stack):
    services = json.loads((stack.state / "prometheus-targets.json").read_text())
    urls = [f"http://{service['targets'][0]}/readyz" for service in services]
    urls += [f"http://{json.loads((stack.state / f'{node}.conf').read_text())['http']}/healthz" for node in NATS_NODES]
    with suppress(httpx.TransportError), httpx.Client(trust_env=False, verify=False) as http:
        return all(http.get(url).is_success for url in urls)
    return False


def start_side_run(run):
    """Discovery has no part in a dataset, so a `check` of a healthy server is in flight when it is hit."""
    check = run.cli.start("check", "--", sys.executable, ROOT / "docs/examples/conversations/pantry.py")
    assert "tools" in check.stdout.readline()
    return check


def inject(kind, pids, run, in_flight):
    """Returns the seconds until every case that was in flight had its result."""
    began, resumed = time.monotonic(), None
    for pid in pids:
        os.kill(pid, signal.SIGKILL if kind == "kill" else signal.SIGSTOP)
    try:
        while kind == "pause" and time.monotonic() - began < PAUSE_SECONDS:
            if resumed is None and in_flight <= set(run.finished):
                resumed = time.monotonic()
            time.sleep(0.1)
    finally:
        for pid in pids if kind == "pause" else []:
            os.kill(pid, signal.SIGCONT)
    wait_until(lambda: in_flight <= set(run.finished) or run.client.poll() is not None, 300)
    return (resumed or time.monotonic()) - began


def test_every_case_has_exactly_one_true_result(tmp_path):
    chance, schedule, delays = random.Random(SEED), list(faults()), {}
    chance.shuffle(schedule)
    share = CASES // (len(schedule) + 1)
    assert share > CONCURRENCY
    with (
        running_stack(tmp_path / "lab", "--replicas", 2, "--nats-nodes", 3) as stack,
        paced_run(tmp_path, stack.env, CASES, CONCURRENCY) as run,
    ):
        for index, (kind, victims) in enumerate(schedule):
            side_run = start_side_run(run) if victims[0].startswith("discovery") else None
            run.allow((index + 1) * share)
            if not side_run:
                run.wait_until_finished(index * share + chance.randrange(share - CONCURRENCY))
            done = set(run.finished)
            in_flight = set([number for number in range(CASES) if number not in done][:CONCURRENCY])
            run.allow(max((index + 1) * share, max(in_flight) + 1))
            pids = [(stack.pids | {"client": run.client.pid})[name] for name in victims]
            delays[kind, victims[0]] = seconds = inject(kind, pids, run, in_flight)
            print(f"{kind:5} {' and '.join(victims):36} in-flight cases done after {seconds:5.1f} s", flush=True)
            assert run.client.poll() is None, run.output[-3000:]
            if side_run:
                output = side_run.communicate(timeout=120)
                assert side_run.returncode == 0, output
            wait_until(lambda: is_ready(stack))
        run.allow(CASES)
        status = run.client.wait(900)
        assert [row for row in run.results if row["status"] != "pass"] == []
        assert status == 0
        assert sorted(run.finished) == list(range(CASES))
        assert [row["case"] for row in run.results] == [f"case-{number}" for number in range(CASES)]
        wait_until(lambda: not run.servers_left())
    print(f"{CASES} cases, {len(schedule)} faults, {sum(count > 2 for count in run.asked.values())} cases run again")
    assert {
        fault: seconds for fault, seconds in delays.items() if fault[0] == "kill" and seconds > RESUME_SECONDS
    } == {}
