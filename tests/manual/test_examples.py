"""Runs, in a copy, each of the manual's shell blocks that uses docs/examples."""

import shutil

import pytest

from support.manual import PAGES, shell_blocks
from support.programs import ROOT

EXAMPLES = [block for page in PAGES for block in shell_blocks(page) if "docs/examples/" in "".join(block.lines)]


@pytest.mark.parametrize("block", EXAMPLES, ids=lambda block: block.place)
def test_the_example_runs_as_shown(block, tmp_path):
    shutil.copytree(ROOT / "docs/examples", tmp_path / "docs/examples")
    block.run(tmp_path)
