"""Runs the grpcurl examples of docs/reference/grpc.md as they stand, on a real lab and a real server."""

import shutil
import subprocess

import pytest

from support.commands import clean_environment
from support.manual import assert_shows, shell_blocks
from support.programs import ROOT
from support.targets import listening, server_command

ENVIRONMENT = clean_environment()
ENVIRONMENT["PATH"] += f":{ROOT}/.tools/grpcurl/bin"
TERSE = {
    "name": "get_headline",
    "description": "News.",
    "inputSchema": {"type": "object"},
    "annotations": {"readOnlyHint": True},
}
WITH_A_WARNING = {"method": "tools/list", "add": {"tools": [TERSE]}}


@pytest.mark.skipif(not shutil.which("grpcurl", path=ENVIRONMENT["PATH"]), reason="grpcurl is not installed")
def test_the_examples_run_as_shown(stack, tmp_path):
    blocks = shell_blocks("docs/reference/grpc.md")
    lines = [line for block in blocks for line in block.lines]
    script = "\n".join(f"{{ {line}\n}} && exit 1" if "# fails" in line else line for line in lines) + "\nexit 0"
    with listening(server_command("kiosk", "--http", rules=[WITH_A_WARNING])) as origin:
        done = subprocess.run(
            ["sh", "-ec", script.replace("http://127.0.0.1:8000", origin)],
            cwd=tmp_path,
            env=ENVIRONMENT | stack.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
    assert done.returncode == 0, done.stdout
    assert_shows([line for block in blocks for line in block.shown_output], done.stdout)
