"""The official conformance suite and `check` judge the same servers, and must find the same requirements broken."""

import json
import os
import re
import subprocess

import pytest

from support.programs import ROOT
from support.targets import listening, server_command

pytestmark = pytest.mark.conformance

SUITE = ROOT / ".tools/conformance/bin"
SCENARIOS = [
    "server-stateless",
    "http-header-validation",
    "http-custom-header-server-validation",
    "caching",
    "sep-2164-resource-not-found",
]
"""Those of 2026-07-28 that do not rest on tools written for the suite."""

NEEDS_ITS_OWN_TOOLS = "undeclared-capability|missing-capability|no-independent-requests|no-log-without"
REMOVED_METHODS = "404-(initialize|ping)"
"""The specification does not forbid a server to go on answering them."""
REQUIREMENTS = {
    "invalid-missing-meta": "no-meta",
    "invalid-missing-protocol-version": "no-version",
    "invalid-missing-client-capabilities": "no-capabilities",
    "meta-invalid-400": "no-meta",
    "unsupported-version": "unknown-version",
    "header-mismatch-400": "other-version",
    "method-not-found-404": "unknown-method",
    "MismatchedMethodHeader": "other-method",
    "MissingMethodHeader": "no-method",
    "CaseMismatchValue": "method-in-capitals",
    "MismatchedNameHeader": "other-name",
    "MissingNameHeader": "no-name",
    "InvalidBase64": "garbled-param",
    "MissingCustomHeader": "no-param",
    "AcceptsValidBase64": "encoded-param",
    "client-info-optional": "no-client-info",
}
"""By a part of the id or the name of the suite's check, the lab's requirement."""

PAPER = {"type": "object", "properties": {"paper": {"type": "string", "x-mcp-header": "Paper"}}}
TOOL = {"name": "get_headline", "description": "Gives it.", "inputSchema": PAPER, "annotations": {"readOnlyHint": True}}


def kiosk(skips):
    return server_command("kiosk", "--http", skips=skips, rules=[{"method": "tools/list", "add": {"tools": [TOOL]}}])


def official_failures(url, folder):
    env = {"HOME": str(folder), "PATH": f"{SUITE}{os.pathsep}{os.defpath}"}
    for scenario in SCENARIOS:
        command = [SUITE / "conformance", "server", "--url", url, "--scenario", scenario, "-o", folder]
        subprocess.run(command, cwd=folder, env=env, capture_output=True)
    checks = [each for path in folder.glob("*/checks.json") for each in json.loads(path.read_text())]
    assert len(checks) == 66
    failed = [f"{each['id']} {each['name']}" for each in checks if each["status"] == "FAILURE"]
    return [each for each in failed if not re.search(NEEDS_ITS_OWN_TOOLS, each)]


@pytest.mark.parametrize(
    ("command", "failures", "matched"),
    [
        pytest.param(kiosk("all"), 26, 24, id="lax"),
        pytest.param(kiosk(["mcp-name", "base64", "clientInfo"]), 6, 4, id="partly-lax"),
        pytest.param(server_command("sdk_library", "streamable-http"), 0, 0, id="python"),
        pytest.param(["node", str(ROOT / "tests/servers/sdk_atlas.mjs"), "http"], 0, 0, id="typescript"),
    ],
)
def test_both_find_the_same(cli, tmp_path, command, failures, matched):
    with listening(command) as origin:
        official = official_failures(f"{origin}/mcp", tmp_path)
        done = cli("check", "--json", "--case", "edge-conformance", f"{origin}/mcp")
    findings = [each for each in json.loads(done.stdout)["findings"] if each["message"].startswith("In 2026-07-28")]
    ours = {name for each in findings for name in each.get("requirements", [each["kind"]])}
    required = [each for each in official if not re.search(REMOVED_METHODS, each)]
    theirs = {next((name for part, name in REQUIREMENTS.items() if part in each), each) for each in required}

    assert ours & set(REQUIREMENTS.values()) == theirs
    assert bool(ours) == bool(theirs)
    assert (len(official), len(required)) == (failures, matched), official
