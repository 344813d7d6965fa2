"""The package as users get it: from a git URL, built into a wheel, away from the checkout and with no NATS."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.programs import ROOT, TIME_SERVER

UV = str(Path(sys.executable).with_name("uv"))


def run(*argv, **options):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.timeout(900)
def test_check_works_from_a_git_url(tmp_path):
    source, venv = tmp_path / "source", tmp_path / "my venv"
    for name in run("git", "ls-files", "-z", "-c", "-o", "--exclude-standard", cwd=ROOT).split("\0"):
        if name.startswith(("libs/", "services/", "pyproject", "README", "LICENSE")) and (ROOT / name).exists():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.test", "-C", source]
    for step in (["init"], ["add", "."], ["commit", "--message", "Everything"]):
        run(*git, *step)
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(UV, "pip", "install", "--python", venv, "--constraint", ROOT / "requirements.txt", f"git+{source.as_uri()}")
    shutil.rmtree(source)

    (tmp_path / "work").mkdir()
    bare = {"cwd": tmp_path / "work", "env": {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path)}}
    assert "Verdict: ready" in run(venv / "bin/ghostlab", "check", "--", TIME_SERVER, **bare)
    assert run(venv / "bin/rehearsal", "--version", **bare).startswith("ghostlab 0.")
    # With no extra installed, every command and every handler still loads.
    run(venv / "bin/python", "-c", LOAD_EVERYTHING, **bare)
    pods = [venv / "bin/ghostlab", "check", "--sandbox", "kubernetes", "--", TIME_SERVER]
    refused = subprocess.run(pods, capture_output=True, text=True, **bare)
    assert (refused.returncode, "needs the `kubernetes` extra" in refused.stderr) == (1, True), refused


LOAD_EVERYTHING = """
import ghostlab_models.providers.anthropic, ghostlab_models.providers.api_model, ghostlab_models.providers.openai
import ghostlab_reporting.personas.differences, ghostlab_reporting.personas.segments
from ghostlab_cli.main import load_command, summaries
from ghostlab_cli.stack import SERVICES
from ghostlab_runtime.handlers import load_handler, queues_of
assert all(load_command(name) for name in summaries())
assert all(load_handler(queue) for service in SERVICES for queue in queues_of(service))
"""
