"""Specs on disk, what their runs leave behind, and a scripted model for every role of a job."""

import itertools
import json
import subprocess
from pathlib import Path

from ghostlab_formats.parsing.reader import yaml_text
from ghostlab_formats.reports.readiness import Gates
from support.judges import fair_judge
from support.targets import PATIENT, server_command


def write_json(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(data))
    return path


def read_json(path):
    return json.loads(path.read_text())


def write_target(folder, command, **entry):
    servers = {"sample": {"command": command[0], "args": command[1:], **entry}}
    return write_json(folder / "target.json", {"mcpServers": servers})


def write_spec(folder, command=None, **sections):
    target = {"transport": "stdio", "connection": {"command": command or server_command("depot")}}
    spec = {"id": "sample", "target": target, "review": {"gates": Gates.for_mcp().to_data()}} | sections
    spec["test"] = {"timeout": PATIENT} | spec.get("test", {})
    (folder / "ghostlab.yaml").write_text(yaml_text(spec))


def write_plan(folder, cases):
    (folder / "test-plan.yaml").write_text(yaml_text({"generated_at": "2031-01-01", "cases": cases}))


def call_case(case_id, tool, suite="smoke", **arguments):
    execution = {"type": "tool_call", "tool": tool, "arguments": arguments, "source": "fixture"}
    return {"id": case_id, "suite": suite, "kind": "protocol", "execution": execution | {"expect": {"no_error": True}}}


def conversation_case(case_id, message="Hello", **scenario):
    known = {"id": case_id, "title": case_id, "persona": "A clerk", "goal": message, "opening_message": message}
    execution = {"type": "scenario", "scenario": known | {"max_turns": 1} | scenario}
    return {"id": case_id, "suite": "semantic", "kind": "conversational", "execution": execution}


def latest(folder, stage):
    return max(Path(folder).glob(f"**/{stage}/*Z-*"))


def statuses(folder, stage="test"):
    return {row["case"]: row["status"] for row in read_json(latest(folder, stage) / "results.json")["results"]}


def git_repository(folder):
    folder.mkdir()
    (folder / "notes.txt").write_text("One line.\n")
    git = ["git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for step in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *step], check=True)
    return str(folder)


def processes_with(marker):
    """The command lines that hold this text."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            line = path.read_bytes().decode(errors="replace")
        except OSError:
            continue
        found += [line] if marker in line else []
    return found


_serial = itertools.count()


def every_role(request):
    """Writes one persona and one scenario at a time, judges fairly, and as the user is soon content."""
    number = next(_serial)
    words = " ".join(f"word{number}x{index}" for index in range(6))
    scenario = {"title": f"Task {number}", "intent": "happy_path", "persona": "A clerk", "goal": words, "max_turns": 2}
    scenario |= {"opening_message": f"Help with {words}", "success_criteria": ["Answers"]}
    documents = {
        "ProfileDraft": {"domain_summary": "Parcels."},
        "AgentProfile": {"purpose": "Helps.", "audience": "Clerks.", "workflows": [], "risk_surface": []},
        "PersonaDrafts": {"personas": [{"name": f"Clerk {number}", "summary": words}]},
        "ScenarioDrafts": {"scenarios": [scenario]},
    }
    if request.schema_name in documents:
        return documents[request.schema_name]
    if request.schema_name:
        return fair_judge(request)
    return "REHEARSAL_DONE" if "REHEARSAL_DONE" in request.text else "Here is the answer."
