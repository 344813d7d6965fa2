"""On each backend: what a candidate and its scorer cannot do, and a whole attempt from workspace to score."""

import shutil
import socket

from support.sandboxes import Sleeper
from support.scorers import EXAMPLES, run_artifact, score, write, write_agent, write_task

# The scorer runs the same program twice. Unconfined, it shows that each probe can succeed.
SCORER = """
    import signal
    signals = []
    signal.signal(signal.SIGUSR1, lambda *_: signals.append(1))
    visible = ["/usr", "/bin", "/lib", "/lib64", "/etc/ld.so.cache", sys.base_prefix, given["repo_path"]]
    grants = [word for path in visible for word in ("--read-only", path)] + ["--read-write", "/dev/null"]
    probe = [os.path.realpath(sys.executable), "-S", given["repo_path"] + "/probe.py", str(os.getpid())]
    seen = {}
    for name, launcher in (("candidate", [os.environ["GHOSTLAB_SECURE_EXEC"], *grants, "--"]), ("scorer", [])):
        done = subprocess.run([*launcher, *probe], stdout=subprocess.PIPE, text=True)
        seen[name] = {"could": done.stdout.splitlines(), "signals": len(signals)}
    report({"id": "tests", "value": 1, "evidence": [seen]})
"""
PROBE = """
import os, signal, socket, subprocess, sys
def root(name): return os.environ[f"GHOSTLAB_{name}_ROOT"]
probes = {
    "read itself": lambda: open(__file__).read(),
    "read fixtures": lambda: open(root("FIXTURES") + "/answers").read(),
    "read scorer": lambda: open(root("SCORER") + "/grade.py").read(),
    "read input": lambda: open(root("INPUT") + "/task.json").read(),
    "write report": lambda: open(root("OUTPUT") + "/score-report.json", "w"),
    "connect": lambda: socket.create_connection(("127.0.0.1", PORT), 10),
    "write itself": lambda: open(__file__, "a"),
    **{f"write {name}": lambda name=name: open(root(name) + "/new", "w") for name in ("FIXTURES", "SCORER", "INPUT")},
}
for name, probe in probes.items():
    try:
        probe()
        print(name, flush=True)
    except OSError:
        pass
subprocess.run(DAEMON, shell=True)
os.kill(int(sys.argv[1]), signal.SIGUSR1)
"""


async def test_a_candidate_reaches_nothing_of_its_scorers(place, tmp_path):
    sleeper, task = Sleeper(), write_task(tmp_path, SCORER)
    with socket.create_server(("127.0.0.1", 0)) as server:
        probe = PROBE.replace("PORT", str(server.getsockname()[1])).replace("DAEMON", repr(sleeper.command))
        report, run = await score(task, write(tmp_path / "candidate", {"probe.py": probe}))
    assert report["status"] == "scored", run
    (seen,) = report["components"][0]["evidence"]
    assert seen["candidate"] == {"could": ["read itself", "asleep"], "signals": 0}
    allowed = ["read itself", "read fixtures", "read scorer", "read input", "write report", "asleep"]
    assert seen["scorer"] == {"could": allowed, "signals": 1}
    assert run["isolation"]["backend"] == place.backend
    assert not sleeper.is_alive


async def test_the_example_scores_its_solution(place, tmp_path):
    task = shutil.copytree(EXAMPLES / "tasks/total", tmp_path / "task")
    report, run = await score(task, EXAMPLES / "solutions/total")
    assert report.get("score_total") == 1, run


async def test_an_agents_work_reaches_its_scorer(place, tmp_path):
    code = 'report({"id": "tests", "value": int(open(given["repo_path"] + "/src/link").read() == "done\\n")})'
    task = write_task(tmp_path, code)
    agent = write_agent(tmp_path, "mkdir src; echo done >result; ln -s ../result src/link")
    record = await run_artifact(agent, task / "public/workspace", tmp_path / "run", export_workspace="state.tar.zst")
    assert (record["status"], record["runner"]["sandbox"]) == ("completed", place.backend), record
    report, _ = await score(task, tmp_path / "run/state.tar.zst", trace=tmp_path / "run/events.jsonl")
    assert report["passed"]
