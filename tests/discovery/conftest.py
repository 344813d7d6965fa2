import json
from dataclasses import replace

import pytest

from ghostlab_discovery.budget import LIMITS
from ghostlab_formats.security.sandbox import SandboxConfig
from support.checks import check, depot
from support.targets import PATIENT


class Journal:
    """The calls that the depot really received. It runs unconfined, so that its file outlives it."""

    sandbox = SandboxConfig(backend="local")

    def __init__(self, path):
        self.path = path
        self.times = []

    def target(self, *traits, **settings):
        return depot(f"journal={self.path}", *traits, **settings)

    async def check(self, work, extra_tool=None, **options):
        target = self.target(**{"extra_tool": extra_tool} if extra_tool else {})
        return await check(work, target, sandbox=self.sandbox, **options)

    def take(self, tool=None):
        entries = [entry for entry in map(json.loads, self.path.read_text().splitlines()) if tool in (None, entry[0])]
        self.path.unlink()
        self.times = [entry[2] for entry in entries]
        return [entry[:2] for entry in entries]


@pytest.fixture
def unhurried(monkeypatch):
    """A case ends when its calls are spent, so what it finds does not depend on the machine's speed."""
    for depth, limits in LIMITS.items():
        monkeypatch.setitem(LIMITS, depth, replace(limits, seconds=10 * PATIENT))


@pytest.fixture
def journal(tmp_path):
    return Journal(tmp_path / "journal.log")
