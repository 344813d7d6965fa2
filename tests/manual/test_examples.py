"""Runs, in a copy, each of the manual's shell blocks that uses docs/examples.

A line exits 0, or 1 if its comment starts with `fails`. Output that the page shows must be printed; `…` is any text.
"""

import re
import shutil
import subprocess

import pytest

from support.commands import clean_environment
from support.manual import PAGES, shell_blocks
from support.programs import ROOT

EXAMPLES = [block for page in PAGES for block in shell_blocks(page) if "docs/examples/" in "".join(block.lines)]


@pytest.mark.parametrize("block", EXAMPLES, ids=lambda block: block.place)
def test_the_example_runs_as_shown(block, tmp_path):
    shutil.copytree(ROOT / "docs/examples", tmp_path / "docs/examples")
    folder, printed = tmp_path, ""
    for line in block.lines:
        if line.startswith("cd "):
            folder /= line.split()[1]
            continue
        done = subprocess.run(line, shell=True, cwd=folder, env=clean_environment(), capture_output=True, text=True)
        printed += done.stdout + done.stderr
        assert done.returncode == ("# fails" in line), f"{line}\n{done.stdout}{done.stderr}"
        assert "in _exit_with" not in done.stderr, done.stderr
    shown = "…".join(line.strip() for line in block.shown_output)
    position = 0
    for part in re.split(r" ?… ?", shown):
        assert (position := printed.find(part, position)) >= 0, f"{part!r} is not in:\n{printed}"
