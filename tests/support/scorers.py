"""Scorer packages, candidates and agents that tests write, and the commands that take them, called in this process."""

import contextlib
import json
import textwrap
from pathlib import Path

import typer

from ghostlab_cli.commands import artifact_run, scorer_run
from ghostlab_formats.errors import GhostlabError, UsageError

EXAMPLES = Path(__file__).parents[2] / "docs/examples/scorers"

PRELUDE = """
import json, os, subprocess, sys
root = {name: os.environ[f"GHOSTLAB_{name.upper()}_ROOT"] for name in ("scorer", "fixtures", "input", "output")}
given = json.load(open(root["input"] + "/score-input.json"))
def report(*components, **more):
    data = {"schema_version": "retro-score-report-v1", "task_id": "t", "status": "scored", "components": components}
    json.dump(data | more, open("score-report.json", "w"))
"""
FULL_MARKS = 'report({"id": "tests", "value": 1})'
JUDGE_AGENT = {
    "runtime": {
        "model": "openai/pinned",
        "tools": {"bash": False, "webfetch": False},
        "permission": {"bash": "deny", "edit": "deny", "external_directory": "deny"},
    }
}
JUDGE = {"enabled": True, "criteria": ["style"], "agent_config": "/scorer/judge.json", "prompt": "judge.md"}
HYBRID = {
    "mode": "hybrid",
    "judge": JUDGE,
    "components": [
        {"id": "tests", "kind": "deterministic", "weight": 0.7, "hard_gate": True},
        {"id": "style", "kind": "judge", "weight": 0.3},
    ],
}


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return folder


def read(path):
    return json.loads(path.read_text())


def write_task(folder, code=FULL_MARKS, **manifest):
    scorer = {
        "schema_version": "retro-scorer-v1",
        "task_id": "t",
        "mode": "deterministic",
        "entrypoint": ["python3", "-S", "/scorer/grade.py"],
        "components": [{"id": "tests", "kind": "deterministic", "weight": 1, "hard_gate": True}],
    }
    public = {"task.json": {"schema_version": "retro-benchmark-task-v1", "task_id": "t"}, "prompt.txt": "Do it."}
    write(folder / "public", public | {"workspace/main.py": "print('the candidate')\n"})
    package = {"scorer.json": scorer | manifest, "grade.py": PRELUDE + textwrap.dedent(code)}
    hidden = {"fixtures/answers": "the hidden answer", "judge.json": JUDGE_AGENT, "judge.md": "Prefer short code."}
    write(folder / "private/scorer", package | hidden)
    return folder


def write_agent(folder, script, name="agent", **more):
    write(folder, {f"{name}.json": {"runner": {"kind": "process", "command": ["sh", "-c", script]}, **more}})
    return folder / f"{name}.json"


async def exit_code(command):
    """A mistake in the call itself is raised."""
    try:
        await command
    except UsageError:
        raise
    except (GhostlabError, typer.Exit) as error:
        return error.exit_code
    return 0


async def score(task, candidate=None, **flags):
    """The report, and scorer-run.json."""
    output = task / "scored/score-report.json"
    with contextlib.suppress(FileNotFoundError):
        output.unlink()
    paths = (task / "public/task.json", task / "private/scorer/scorer.json", candidate or task / "public/workspace")
    code = await exit_code(scorer_run.command(*paths, output, **flags))
    report = read(output)
    assert code == (report["status"] != "scored")
    assert ("score_total" in report) == (report["status"] == "scored")
    return report, read(output.with_name("scorer-run.json"))


async def run_artifact(agent, workspace, run_dir, **flags):
    code = await exit_code(artifact_run.command(agent, run_dir, workspace, **{"prompt": "Do it."} | flags))
    record = read(run_dir / "artifact-run.json")
    assert code == (record["status"] != "completed")
    return record
