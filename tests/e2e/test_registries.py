"""What CONTRIBUTING.md says: one file and one registration add an agent CLI, a sandbox backend or a check."""

import json
import os
import shutil

import pytest

from support.programs import ROOT, TIME_SERVER

ADAPTER = """
from ghostlab_models.agents.adapter import Adapter, Launch
from ghostlab_models.agents.turn import CliTurn

class Parrot(Adapter):
    credentials, vendor_hosts, skills_folder = ("PARROT_KEY",), (), "skills"
    login_variable, login_folder = "PARROT_HOME", ".parrot"

    def launch(self, session_id):
        return Launch([])

    @staticmethod
    def read(events, servers):
        return CliTurn(text=next(iter(events))["said"])
"""
AGENT = """
AGENT_CLIS["parrot"] = AgentCli(
    label="Parrot", adapter="parrot:Parrot", npm_package="parrot-cli", options=Document, reserved_flags=()
)
"""
BACKEND = """
from ghostlab_sandbox_broker.backends.bubblewrap.backend import Bubblewrap

class Cage(Bubblewrap):
    pass
"""
SANDBOX = """
SANDBOX_BACKENDS["cage"] = RegisteredBackend(implementation="cage:Cage", summary="for parrots")
"""
CHECK = """
from ghostlab_formats.checks.finding_kinds.definitions import TELLS_THE_TIME
from ghostlab_formats.checks.findings import tool_place

def check_tool(tool):
    if "current" in tool.name:
        yield TELLS_THE_TIME.at(tool_place(tool.name), "It tells the time.")
"""
KIND = """
TELLS_THE_TIME = Kind("tells_the_time", "warning", 4, "A tool tells the time.", "Buy a watch.")
"""
FILES = {
    "ghostlab_models/agents/parrot.py": ADAPTER,
    "ghostlab_sandbox_broker/backends/cage.py": BACKEND,
    "ghostlab_discovery/lint/checks/clocks.py": CHECK,
}
REGISTRATIONS = {
    "agents/clis.py": AGENT,
    "security/sandbox_backends.py": SANDBOX,
    "checks/finding_kinds/definitions.py": KIND,
}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    copy = tmp_path_factory.mktemp("source")
    for package in ("ghostlab_formats", *(path.partition("/")[0] for path in FILES)):
        (folder,) = [*ROOT.glob(f"libs/*/{package}"), *ROOT.glob(f"services/*/{package}")]
        shutil.copytree(folder, copy / package)
    for path, text in FILES.items():
        (copy / path).write_text(text)
    for path, registration in REGISTRATIONS.items():
        file = copy / "ghostlab_formats" / path
        before, types, after = file.read_text().partition("if TYPE_CHECKING:")
        file.write_text(before + registration + types + after)
    return copy


@pytest.fixture
def extended(cli, source):
    return lambda *words, **env: cli(*words, env={"PYTHONPATH": str(source), **env}, fork=False)


def test_the_schemas_and_doctor_know_the_new_parts(extended):
    schema = json.loads(extended("schema", "runner").stdout)
    assert "parrot-json" in schema["properties"]["parser"]["enum"]
    assert "parrot" in schema["$defs"]["AgentRuntime"]["anyOf"][0]["properties"]["backend"]["enum"]
    assert "cage" in schema["$defs"]["SandboxConfig"]["properties"]["backend"]["enum"]
    said = extended("doctor", "--sandbox", "cage", "--llm-backend", "parrot", PATH="/usr/bin:/bin").stdout
    assert "[ok] sandbox: started cage" in said
    assert "npm install -g parrot-cli" in said


def test_the_new_agent_answers_in_the_new_sandbox(extended, tmp_path):
    (program := tmp_path / "parrot").write_text('#!/bin/sh\necho "{\\"said\\": \\"Polly says $(tail -n 1)\\"}"\n')
    program.chmod(0o755)
    (tmp_path / "agent.json").write_text(json.dumps({"runtime": {"backend": "parrot", "env": {"PARROT_KEY": "none"}}}))
    flags = ["--agent", "agent.json", "--backend", "parrot", "--sandbox", "cage"]
    done = extended("exec", *flags, "hello", PATH=f"{tmp_path}:{os.environ['PATH']}")
    assert (done.returncode, "Polly says hello" in done.stdout) == (0, True), done


def test_the_new_check_reports(extended):
    assert "tells_the_time" in extended("check", "--suite", "smoke", "--json", "--", TIME_SERVER).stdout
