"""Follows each tutorial in an empty folder. A scripted model stands in where a command names one."""

import shlex

import pytest
import yaml

from support.manual import PAGES, FileBlock, steps
from support.programs import ROOT

ACTION = "deploy/github-action"
STAND_IN = shlex.quote(str(ROOT / "docs/examples/skills/stand_in.py"))
WORKFLOW = ".github/workflows/ghostlab.yml"


def with_a_scripted_model(line):
    return f"python3 {STAND_IN} {line}" if "--model" in line else line


def ghostlab_commands(workflow):
    inputs = yaml.safe_load((ROOT / ACTION / "action.yml").read_text())["inputs"]
    (job,) = workflow["jobs"].values()
    (action,) = [step for step in job["steps"] if f"/{ACTION}@" in step.get("uses", "")]
    assert set(action.get("with", {})) <= set(inputs)
    if "with" in action:
        yield f"ghostlab check {action['with']['arguments']}"
    yield from (step["run"] for step in job["steps"][job["steps"].index(action) :] if "run" in step)


@pytest.mark.parametrize("page", [page for page in PAGES if page.startswith("docs/tutorials/")])
def test_the_tutorial_ends_in_a_job_whose_commands_pass(page, tmp_path):
    folder, passed = tmp_path, set()
    for step in steps(page):
        if isinstance(step, FileBlock):
            (folder / step.path).parent.mkdir(parents=True, exist_ok=True)
            (folder / step.path).write_text(step.text, encoding="utf-8")
        else:
            printed, folder = step.run(folder, with_a_scripted_model)
            assert "is a mock" not in printed
            passed |= {line for line in step.lines if "# fails" not in line}
    in_ci = set(ghostlab_commands(yaml.safe_load((folder / WORKFLOW).read_text())))
    assert in_ci
    assert in_ci <= passed
