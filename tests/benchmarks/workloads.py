"""The work that is timed. Each function sets it up in a fresh folder, runs it, and checks that all of it was done."""

import json
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from measuring import Cost, cpu_seconds_of, in_turn, peak_megabytes_of, run

from ghostlab_models.scripted import ScriptedEndpoint
from support.conversations import SILENT, scenario, target, write, write_dataset
from support.programs import GHOSTLAB, ROOT, TIME_SERVER
from support.stack import running_stack

OURS = GHOSTLAB
PEER = ROOT / ".tools/peers/ghostlab/bin/ghostlab"
INSPECT = ROOT / ".tools/peers/inspect/bin/inspect"
MODEL_SECONDS = 2

# Ghostlab's only other sandbox needs an OpenShell gateway.
LOCAL = "--sandbox=local"
SPEC = "--spec=ghostlab.yaml"


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def process_conversations(program, cases, sandbox="local"):
    agent = {"kind": "process", "command": ["sh", "-c", "cat >/dev/null; sleep 0.2; echo Plenty"]}
    user = {"kind": "process", "command": ["sh", "-c", "cat >/dev/null; echo Go on"]}
    files = {"target": target(), "aut-runner": agent, "user-runner": user}
    at_once = ["--concurrency=50"] if program == OURS else []
    return _run_dataset(program, cases, 4, files, [f"--sandbox={sandbox}", *at_once])


def mock_cases(program, cases):
    mock = {"kind": "mock"}
    return _run_dataset(program, cases, 1, {"target": target(), "aut-runner": mock, "user-runner": mock}, [LOCAL])


def inspect_mock_cases(cases):
    with scratch() as folder:
        (folder / "task.py").write_text(Path(__file__).with_name("inspect_task.py").read_text())
        home = {"HOME": str(folder)}
        cost = run(folder, INSPECT, "eval", "task.py", "-T", f"cases={cases}", "--display=none", env=home)
        done = "from inspect_ai.log import *; log = read_eval_log(list_eval_logs()[0], header_only=True)"
        run(folder, INSPECT.with_name("python"), "-c", f"{done}; assert log.results.completed_samples == {cases}")
        return cost


def protocol_cases(program, tools):
    """Both run the job and the plan that Ghostlab writes: two cases for each tool, and one for the listing."""
    with scratch() as folder:
        server = target([sys.executable, ROOT / "tests/servers/many_tools.py", tools])
        for words in _stages(write(folder / "target.json", server))[:3]:
            run(folder, PEER, *words)
        cost = run(folder, program, "test", SPEC, LOCAL, "--no-judge")
        (results,) = folder.glob(".ghostlab/test/*/results.json")
        assert json.loads(results.read_text())["totals"]["pass"] == 2 * tools + 1
        return cost


def check_time_server(program):
    with scratch() as folder:
        if program == OURS:
            return run(folder, program, "check", "--", TIME_SERVER)
        server = write(folder / "target.json", target([TIME_SERVER]))
        return in_turn(run(folder, program, *words) for words in _stages(server))


def check_tools(tools):
    """Each five tools create, get, list, update and delete one kind of record, so every rule has work."""
    with scratch() as folder:
        server = [sys.executable, ROOT / "tests/servers/tracker.py", f"projects={tools // 5}"]
        cost = run(folder, OURS, "check", "--", *server)
        (readiness,) = folder.glob(".ghostlab/check/*/readiness.json")
        assert len(json.loads(readiness.read_text())["tools"]["worked"]) == tools
        return cost


def check_wrapper(tools):
    """Its requests outwait the lab, so the run includes one whole time-out."""
    with scratch() as folder:
        traits = ["only=get_item,add_item", f"copies={tools // 2}", "patience=60"]
        server = [sys.executable, ROOT / "tests/servers/wrapper.py", *traits]
        (folder / "stubs.json").write_text(json.dumps({"stubs": [{"url": "*", "reply": {"json": {"title": "Pan"}}}]}))
        flags = ["--upstream-stubs", "stubs.json", "--env", "SHOP_KEY=dummy-key-0001"]
        cost = run(folder, OURS, "check", *flags, "--", *server)
        (readiness,) = folder.glob(".ghostlab/check/*/readiness.json")
        assert len(json.loads(readiness.read_text())["tools"]["worked"]) == tools
        return cost


def show_help(program):
    return run(ROOT, program, "--help")


def lab_conversations(cases, at_once=200, *, replicas=1, slots=None):
    """What the client cost, and what each process of a warm lab cost meanwhile."""
    files = {
        "agent": {"id": "helper"},
        "aut-runner": {"kind": "builtin", "model": "openai:m"},
        "user-runner": SILENT,
    }
    with scratch() as folder, ScriptedEndpoint(_slow_model) as model:
        env = model.env | ({"GHOSTLAB_SLOTS": str(slots)} if slots else {})
        with running_stack(folder, "--replicas", replicas, env=env) as stack:

            def hold(count):
                return _run_dataset(OURS, count, 1, files, [f"--concurrency={at_once}"], stack.env | model.env)

            warm_up = 2 * replicas
            hold(warm_up)
            before = {name: cpu_seconds_of(pid) for name, pid in stack.pids.items()}
            client = hold(cases)
            assert len(model.requests) == warm_up + cases
            return client, {
                name: Cost(client.seconds, cpu_seconds_of(pid) - before[name], peak_megabytes_of(pid))
                for name, pid in stack.pids.items()
            }


def _slow_model(_):
    time.sleep(MODEL_SECONDS)
    return "Plenty."


def _stages(server):
    return [
        ["init", f"--target={server}", "--out=ghostlab.yaml"],
        ["discover", SPEC, LOCAL],
        ["plan", SPEC, "--no-generate"],
        ["test", SPEC, LOCAL, "--no-judge"],
        ["review", SPEC],
    ]


def _run_dataset(program, cases, turns, files, flags, env=None):
    with scratch() as folder:
        write_dataset(folder / "data", [scenario(id=f"c{number}", max_turns=turns) for number in range(cases)])
        named = [f"--{flag}={write(folder / f'{flag}.json', data)}" for flag, data in files.items()]
        cost = run(folder, program, "run-dataset", "--dataset=data", "--output-dir=runs", *named, *flags, env=env)
        replies = sum(log.read_text().count('"aut_result"') for log in folder.glob("runs/*/events.jsonl"))
        assert replies == cases * turns, f"{replies} replies in {cases} conversations"
        return cost
