"""`make chaos`. CHAOS_FAULTS picks faults, as in `kill:scorer,cut:*`. CHAOS_CASES and CHAOS_SEED: size and order."""

import os
import random
import time
from contextlib import closing
from fnmatch import fnmatchcase
from functools import partial

import httpx
import pytest

from ghostlab_models.scripted import ScriptedEndpoint
from support.commands import wait_until
from support.faults import NO_FAULT, Cluster, all_faults
from support.paced_run import paced_run
from support.side_runs import Benchmark, Check
from support.stack import running_stack

pytestmark = [pytest.mark.chaos, pytest.mark.timeout(3600)]

CONCURRENCY = 6
CASES_FOR_A_FAULT = 12
SECONDS_AFTER_A_KILL = 40
PLANTED_BUG = ("edge-update-issue-state", "fail", "target", ["write_damages_data"])
SCORES = {"right": (pytest.approx(0.7 + 0.3 * 0.5), {}), "wrong": (0, {})}


def chosen_faults():
    faults = {fault.name: fault for fault in all_faults()}
    for pattern in os.environ.get("CHAOS_FAULTS", "*").split(","):
        names = [name for name in faults if fnmatchcase(name, pattern.strip())]
        assert names, f"CHAOS_FAULTS: {pattern!r} matches none of {', '.join(faults)}"
        yield from (faults[name] for name in names)


def victim_at_work(fault, cluster, benchmark):
    if fault.service == "reporting":  # It has work only at the end of a run, and not for long.
        benchmark.release()
    return cluster.busy_replica(fault.service)


def suffer(fault, cluster, run, benchmark, check, cases):
    """Returns the seconds until both side runs and the first `cases` conversations had their results."""
    done_at = None

    def is_done():
        nonlocal done_at
        assert run.client.poll() is None, run.output[-3000:]
        benchmark.release()
        if not done_at and None not in (benchmark.client.poll(), check.client.poll()) and len(run.finished) >= cases:
            done_at = time.monotonic()
        return done_at

    victim = wait_until(lambda: victim_at_work(fault, cluster, benchmark), pause=0.002)
    with fault.strike(cluster, victim):
        began = time.monotonic()
        run.allow(cases)
        if fault.seconds is None:
            wait_until(is_done, pause=0.2)
        while time.monotonic() - began < (fault.seconds or 0):
            is_done()
            time.sleep(0.2)
    return wait_until(is_done, pause=0.2) - began


def play_round(fault, cluster, run, benchmark, start_check, cases, chance):
    held = cases - CASES_FOR_A_FAULT
    run.allow(held)
    run.wait_until_finished(held)
    wait_until(lambda: benchmark.is_held and run.asked[held])
    with closing(start_check()) as check:
        wait_until(lambda: "smoke-discovery" in check.output or check.client.poll() is not None)
        # Some conversations are at any point of their course when the fault strikes, and the rest wait for the model.
        run.allow(held + chance.randrange(CONCURRENCY))
        wait_until(lambda: "smoke-call" in check.output or check.client.poll() is not None)
        return suffer(fault, cluster, run, benchmark, check, cases), check.outcome


def test_each_verdict_comes_out_the_same_under_faults(tmp_path, network):
    chance, faults = random.Random(int(os.environ.get("CHAOS_SEED", 1))), list(chosen_faults())
    chance.shuffle(faults)
    rounds = [NO_FAULT, *faults]
    share = max(int(os.environ.get("CHAOS_CASES", 0)) // len(rounds), CASES_FOR_A_FAULT)
    total, delays, sound_check = share * len(rounds) + CONCURRENCY, {}, None
    with (
        running_stack(tmp_path / "lab", "--replicas", 2, "--nats-nodes", 3) as stack,
        paced_run(tmp_path, stack.env, total, CONCURRENCY) as run,
        ScriptedEndpoint() as judge,
        httpx.Client(trust_env=False, verify=False) as http,
    ):
        cluster = Cluster(stack, network, http, run.client.pid)
        for index, fault in enumerate(rounds):
            folder, began = tmp_path / f"round-{index}", time.monotonic()
            start_check = partial(Check, folder / "check", stack.env, run.marker)
            with closing(Benchmark(folder / "benchmark", stack.env, judge)) as benchmark:
                delays[fault.name], checked = play_round(
                    fault, cluster, run, benchmark, start_check, (index + 1) * share, chance
                )
            sound_check = sound_check or checked
            assert [row for row in checked if row[1] != "pass"] == [PLANTED_BUG], fault.name
            assert (checked, benchmark.outcome) == (sound_check, SCORES), fault.name
            wait_until(cluster.is_whole, pause=0.25)
            print(
                f"{fault.name:24} {delays[fault.name]:5.1f} s, in a round of {time.monotonic() - began:.0f} s",
                flush=True,
            )
        run.allow(total)
        status = run.client.wait(300)
        assert [row for row in run.results if row["status"] != "pass"] == []
        assert status == 0
        assert sorted(run.finished) == list(range(total))
        assert [row["case"] for row in run.results] == [f"case-{number}" for number in range(total)]
        wait_until(lambda: not run.servers_left())
        assert [log.name for log in stack.state.glob("logs/*") if "made anew" in log.read_text()] == []
    print(f"{total} conversations, {len(faults)} faults, {sum(count > 2 for count in run.asked.values())} run again")
    assert {name: delay for name, delay in delays.items() if "kill" in name and delay > SECONDS_AFTER_A_KILL} == {}
