"""Targets made of the servers in tests/servers."""

import json
import subprocess
import sys
from contextlib import contextmanager

from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.targets.target import Target
from ghostlab_mcp.probe import open_probe
from support.programs import ROOT

PATIENT = 120


def server_command(name, *words, **quirks):
    settings = [f"{quirk}={json.dumps(value)}" for quirk, value in quirks.items()]
    return [sys.executable, str(ROOT / "tests/servers" / f"{name}.py"), *words, *settings]


def stdio_target(command, revision=None):
    return Target(
        id="sample", transport="stdio", connection={"command": command}, startup={"protocol_version": revision}
    )


def remote_target(url, transport="streamable-http", revision=None, headers=None):
    connection = {"url": url, "headers": headers or {}}
    return Target(id="sample", transport=transport, connection=connection, startup={"protocol_version": revision})


@contextmanager
def listening(command):
    """The origin of a server that prints its port."""
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}"
        finally:
            process.kill()


def probing(work, target, timeout=PATIENT):
    return open_probe(work, target, SandboxConfig(), timeout=timeout)


def kinds(findings):
    return sorted(f"{each.severity} {each.kind}" for each in findings)
