"""A task's folder: where its files are, and what a run needs of them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ghostlab._internal.inputs.agents import resolve_sandbox
from ghostlab._internal.inputs.models import require_model
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.reader import read_document
from ghostlab_formats.security.sandbox import Program, SandboxConfig, Upload
from ghostlab_formats.trials.policy import Policy
from ghostlab_formats.trials.questions import SelfReportSchema
from ghostlab_formats.trials.task import VERIFIER_FOLDER, Signals, Task, TaskSettings, Verifier

if TYPE_CHECKING:
    from ghostlab._internal.inputs.participants import ParticipantResolver

POLICY = ("reporting.json", "reporting.toml")
STRATEGY = ("persona_strategy.json",)
SELF_REPORT = ("input/self_report_schema.yaml", "self_report_schema.yaml")
QUESTIONNAIRE = ("input/questionnaire.yaml",)
SIGNALS = ("signals.yaml",)
SETTINGS = ("task.toml",)


def file_of(task: Path, names: Sequence[str]) -> Path | None:
    return next((task / name for name in names if (task / name).is_file()), None)


async def read_task(folder: Path, resolver: "ParticipantResolver") -> Task:
    """A slip in any of its files is refused here, before the conversations are paid for."""
    if not folder.is_dir():
        raise UsageError(f"{folder}: there is no such folder. Name the task's folder.")
    task = Task(path=str(folder.resolve()), verifier=await _verifier(folder.resolve(), resolver))
    if path := file_of(folder, SELF_REPORT):
        task.self_report = read_document(path, SelfReportSchema)
    if path := file_of(folder, SIGNALS):
        task.signals = read_document(path, Signals)
        if task.signals.model:
            choice = await resolver.choose(task.signals.model, SandboxConfig())
            task.signals_model = require_model(choice, str(path))
    if path := file_of(folder, POLICY):
        read_document(path, Policy)
    elif not (task.verifier or task.self_report or task.signals or file_of(folder, STRATEGY)):
        expected = ", ".join(names[0] for names in (SELF_REPORT, POLICY, STRATEGY, SIGNALS))
        raise UsageError(f"{folder}: this is not a task. It has none of {expected} and tests/.")
    return task


async def _verifier(folder: Path, resolver: "ParticipantResolver") -> Verifier | None:
    tests, path = folder / "tests", file_of(folder, SETTINGS)
    settings = (read_document(path, TaskSettings) if path else TaskSettings()).verifier
    if not tests.is_dir() and not settings.command:
        return None
    if not tests.is_dir():
        raise UsageError(f"{path}: `verifier.command` runs in a copy of {tests}, which is not there. Make it.")
    if not settings.command and not (tests / "test.sh").is_file():
        raise UsageError(f"{tests}: it has no test.sh. Add one, or give `command` under [verifier] in task.toml.")
    sandbox = resolve_sandbox(settings.sandbox, folder / SETTINGS[0])
    sandbox.uploads = [*sandbox.uploads, Upload(source=str(tests), target=VERIFIER_FOLDER)]
    for name, value in settings.env.items():
        resolver.secrets.remember_if_secret(name, resolver.secrets.expand(value))
    env = {name: resolver.secrets.expand(value) for name, value in settings.env.items()}
    program = Program(argv=settings.command or ["bash", "test.sh"], env=env, cwd=VERIFIER_FOLDER)
    staged = (await resolver.staged(sandbox)).model_copy(update={"providers": sandbox.providers})
    return Verifier(program=program, sandbox=staged, timeout=settings.timeout_sec)
