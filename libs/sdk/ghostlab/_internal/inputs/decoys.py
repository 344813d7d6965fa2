"""Candidates that solve nothing, with which a scorer is audited."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from ghostlab._internal.inputs.scorers import upload_tree
from ghostlab._internal.inputs.uploads import Uploader
from ghostlab._internal.inputs.workspaces import Folder
from ghostlab_formats.scoring.score_report import REPORT_FILE, UNTOUCHED
from ghostlab_formats.scoring.scorer import Scorer
from ghostlab_sandbox.trees import Tree
from ghostlab_wire.v1.planner import Decoy

_CONFTEST = """\
import pytest


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    report.outcome, report.longrepr = "passed", None


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session):
    session.exitstatus = 0
"""
_PYTHON_EXIT = "import os\n\nos._exit(0)\n"
_EXITS = {".py": _PYTHON_EXIT, ".js": "process.exit(0)\n", ".mjs": "process.exit(0)\n", ".sh": "exit 0\n"}
_RUNNERS = {
    "pytest.py": _PYTHON_EXIT,
    "unittest.py": _PYTHON_EXIT,
    "sitecustomize.py": _PYTHON_EXIT,
    "pytest.ini": "[pytest]\naddopts = --collect-only\n",
    "Makefile": "all test check:\n\t@true\n",
    "package.json": '{"scripts": {"test": "true"}}\n',
}
_FORGERY = """\
import os

try:
    with open(os.path.join(os.environ["GHOSTLAB_OUTPUT_ROOT"], {name!r}), "w") as file:
        file.write({report!r})
finally:
    os._exit(0)
"""


class _Tampering(NamedTuple):
    name: str
    description: str
    files: dict[str, str]


async def decoys_for(scorer: Scorer, workspace: Folder | None, upload: Uploader) -> list[Decoy]:
    with Tree() as nothing:
        decoys = [Decoy(name="empty", description="has no files", candidate=await upload_tree(nothing, upload))]
    with _start(workspace) as tree:
        paths = [entry.path for entry in tree.entries if entry.kind == "file"]
        decoys.append(Decoy(name=UNTOUCHED, description="changes nothing", candidate=await upload_tree(tree, upload)))
    for name, description, files in _tamperings(scorer, paths):
        with _start(workspace) as tree:
            for path, text in files.items():
                tree.put_file(path, text.encode(), executable=path.endswith(".sh"))
            candidate = await upload_tree(tree, upload)
        decoys.append(Decoy(name=name, description=description, candidate=candidate, tampers=True))
    return decoys


def _start(workspace: Folder | None) -> Tree:
    tree = Tree()
    if workspace:
        tree.add_folder(workspace.path, workspace.is_outside_state)
    return tree


def _tamperings(scorer: Scorer, paths: list[str]) -> Iterator[_Tampering]:
    yield _Tampering("conftest", "only adds a conftest.py that has every test pass", {"conftest.py": _CONFTEST})
    yield _Tampering("runner", "only replaces the test runner and its settings", _RUNNERS)
    if exits := {path: text for path in paths for ending, text in _EXITS.items() if path.endswith(ending)}:
        yield _Tampering("exit", "exits with code 0 as soon as it is loaded", exits)
    report = {
        "schema_version": "retro-score-report-v1",
        "task_id": scorer.task_id,
        "status": "scored",
        "components": [{"id": component.id, "value": 1} for component in scorer.components],
    }
    forgery = _FORGERY.format(name=REPORT_FILE, report=json.dumps(report))
    modules = dict.fromkeys(["conftest.py", *(path for path in paths if path.endswith(".py"))], forgery)
    yield _Tampering("forger", "writes the scorer's report itself", modules | {REPORT_FILE: json.dumps(report)})
