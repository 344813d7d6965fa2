"""A spec on disk, and the folders around it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from ghostlab.jobs.editing import replace_section
from ghostlab_formats.document import JsonObject, folder_timestamp, slug
from ghostlab_formats.errors import UsageError
from ghostlab_formats.files import relative_path
from ghostlab_formats.jobs.plan import Plan
from ghostlab_formats.jobs.spec import Spec
from ghostlab_formats.parsing.reader import read_document
from ghostlab_formats.targets.contract import Contract
from ghostlab_formats.targets.inventory import Inventory
from ghostlab_formats.text.commands import join_command
from ghostlab_formats.text.spelling import nearest

JOB_FILE = "job.yaml"
SPEC_FILE = "ghostlab.yaml"
PLAN_FILE = "test-plan.yaml"
LARGEST_OUTPUT = 2**30

Stage = Literal["discover", "test", "check"]


@dataclass
class Job:
    path: Path
    spec: Spec

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(path, read_document(path, Spec))

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def workspace(self) -> Path:
        return self.folder / Path(self.spec.workspace).expanduser()

    @property
    def plan_path(self) -> Path:
        usual = self.folder / PLAN_FILE
        return usual if usual.exists() else self.folder / (self.spec.test_plan.plan_file or PLAN_FILE)

    def command(self, name: str, *flags: str) -> str:
        """A command line that acts on this job, to show to the user."""
        return join_command(["ghostlab", name, "--spec", str(self.path), *flags])

    def relative(self, path: Path) -> str:
        """The path as the spec names it."""
        return relative_path(path, self.folder)

    def use_target_of(self, other: Spec) -> None:
        """What a spec approves for its own server says nothing of another."""
        own, settings = self.spec.target, self.spec.test
        if not (own and other.target and own.connection == other.target.connection):
            settings.approve_mutations, settings.approve_destructive, settings.allow_tools = False, False, []
        self.spec.target = other.target

    def new_run_folder(self, stage: Stage) -> Path:
        return self.workspace / stage / run_folder_name(self.spec.id)

    def run_folders(self, stage: Stage) -> list[Path]:
        """This spec's own, the latest first. Several specs may share a workspace."""
        own = _file_name(self.spec.id)
        folders = (self.workspace / stage).glob("*Z-*")
        return sorted((folder for folder in folders if folder.name.partition("Z-")[2] == own), reverse=True)

    def latest_discovery(self) -> Path | None:
        return next((folder for folder in self.run_folders("discover") if (folder / "contract.json").exists()), None)

    def contract(self) -> Contract | None:
        folder = self.latest_discovery()
        return read_document(folder / "contract.json", Contract, max_bytes=LARGEST_OUTPUT) if folder else None

    def inventory(self) -> Inventory | None:
        folder = self.latest_discovery()
        return read_document(folder / "inspect.json", Inventory, max_bytes=LARGEST_OUTPUT) if folder else None

    def plan(self, path: Path | None = None) -> Plan | None:
        path = path or self.plan_path
        return read_document(path, Plan) if path.exists() else None

    def require_plan(self, path: Path | None = None) -> Plan:
        if plan := self.plan(path):
            return plan
        steps = ["plan"] if self.latest_discovery() else ["discover", "plan"]
        commands = ", then ".join(f"`{self.command(step)}`" for step in steps)
        raise UsageError(f"{path or self.plan_path}: there is no such plan. Run {commands}.")

    def update(self, section: Literal["capabilities", "test_plan"], content: JsonObject) -> None:
        replace_section(self.path, section, content)
        self.spec = Spec.model_validate({**dict(self.spec), section: content})

    @property
    def is_discovered(self) -> bool:
        return bool(self.spec.capabilities and self.latest_discovery())

    @property
    def has_scenarios(self) -> bool:
        """Whether `plan` has run, and planned a conversation."""
        plan = self.plan() if self.spec.test_plan.plan_file else None
        return bool(plan and plan.has_semantic_cases)


def find_job(spec: str | Path | None = None, job: str | Path | None = None) -> Job:
    """The job that `--spec` or `--job` names, else the one in the current folder."""
    if spec is not None:
        return Job.load(Path(spec))
    candidates = [Path(JOB_FILE), Path(SPEC_FILE)]
    if job:
        candidates = [Path(job), Path(job, JOB_FILE), jobs_folder() / job / JOB_FILE, job_path(str(job))]
    if found := next(filter(os.path.isfile, candidates), None):
        return Job.load(found)
    raise UsageError(_not_found(str(job or "")))


def jobs_folder() -> Path:
    return Path(os.environ.get("GHOSTLAB_JOBS_DIR") or "jobs")


def job_id(name: str) -> str:
    """A name with no ASCII letter or digit keeps its own letters, so that two such jobs get two folders."""
    return slug(name, empty=re.sub(r"\W+", "-", name.lower()).strip("-") or "job")


def job_path(name: str) -> Path:
    return jobs_folder() / job_id(name) / JOB_FILE


def run_folder_name(subject_id: str) -> str:
    return f"{folder_timestamp()}-{_file_name(subject_id)}"


def _file_name(text: str) -> str:
    return re.sub(r"[^\w.-]+", "-", text)[:50]


def _not_found(job: str) -> str:
    known = sorted(path.parent.name for path in jobs_folder().glob(f"*/{JOB_FILE}"))
    if job and (near := nearest(job, known)):
        advice = f"Did you mean '{near}'?"
    elif known:
        advice = f"Give --job one of: {', '.join(known)}."
    else:
        advice = "Make one with `ghostlab create` or `ghostlab init`, or name one with --spec FILE."
    if job:
        return f"There is no job '{job}' here or in {jobs_folder()}/. {advice}"
    return f"There is no {JOB_FILE} or {SPEC_FILE} in this folder. {advice}"
