"""The `ghostlab` fixture, for a conftest to import."""

import os
from dataclasses import dataclass

import pytest

from ghostlab_cli.main import load_command
from ghostlab_formats.errors import GhostlabError


@dataclass
class Ended:
    code: int
    out: str
    err: str


@pytest.fixture
def ghostlab(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, which spares each call a second of imports."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path)})

    def run(name, *args):
        try:
            code = load_command(name).main(list(map(str, args)), standalone_mode=False) or 0
        except GhostlabError as error:
            captured = capsys.readouterr()
            return Ended(error.exit_code, captured.out, captured.err + str(error))
        return Ended(code, *capsys.readouterr())

    return run
