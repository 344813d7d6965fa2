"""Persona reporting: drawing a task's cohort, and summing up its trials."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Unpack

from ghostlab._internal.inputs.models import BACKENDS, require_model
from ghostlab._internal.inputs.participants import ParticipantResolver
from ghostlab._internal.lab.operation import Operation
from ghostlab._internal.lab.session import open_lab
from ghostlab._internal.trials.cohort import dataset_of, draw_personas
from ghostlab._internal.trials.job import read_job
from ghostlab._internal.trials.task import STRATEGY
from ghostlab.conversations.datasets import check_file_name, free_for_a_dataset
from ghostlab.frontend import frontend
from ghostlab.options import AnyPath, ModelOptions, as_path
from ghostlab.results import Aggregation
from ghostlab_formats.agents.models import ModelChoice
from ghostlab_formats.conversations.dataset import Dataset
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.document import json_text, now_iso
from ghostlab_formats.errors import GhostlabError, UsageError
from ghostlab_formats.files import write_atomically, write_files
from ghostlab_formats.parsing.reader import read_document
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.trials.base import STATUS_FILE
from ghostlab_formats.trials.cohort import Strategy
from ghostlab_wire.v1.reporting import AggregateJobRequest

LLM_SWITCH = "PLAYGROUND_REPORTING_ENABLE_LLM"
_MODEL_VARIABLE = "PLAYGROUND_REPORTING_LLM_MODEL"
_USUAL_MODEL = "openai/gpt-4o-mini"


def cohort(
    task: Path, scenarios: list[Path], *, pool: Path | None, seed: int | None, name: str, output_dir: Path, force: bool
) -> tuple[Dataset, Path]:
    check_file_name("--name", name)
    source = task / STRATEGY[0] if task.is_dir() else task
    strategy = read_document(source, Strategy)
    strategy.seed = strategy.seed if seed is None else seed
    folder = free_for_a_dataset(output_dir / (name or source.resolve().parent.name), force=force)
    written = [read_document(path, Scenario) for path in scenarios]
    dataset = dataset_of(folder.name, strategy.seed, draw_personas(strategy, source, pool), written)
    write_files(folder, dataset.files())
    return dataset, folder


@Operation
async def aggregate(
    job_dir: AnyPath,
    *,
    root: AnyPath | None = None,
    task: AnyPath | None = None,
    llm: bool | None = None,
    **options: Unpack[ModelOptions],
) -> Aggregation:
    """Sums up a folder of persona trials, and writes aggregation.json and aggregation.html there."""
    if llm is None:
        llm = os.environ.get(LLM_SWITCH, "").strip().lower() in ("1", "true", "yes", "on")
    for name in ("model", "llm_backend", "codex_bin", "sandbox", "max_cost", "max_tokens"):
        if options.get(name) is not None and not llm:
            flag = f"--{name.replace('_', '-')}"
            raise UsageError(f"{flag} is for the custom analysis, which is off. Add --llm, or leave it out.")
    folder = Path(job_dir)
    job = read_job(folder, as_path(root), as_path(task)).to_bytes()
    async with open_lab(options) as lab:
        model = await _analyst(ParticipantResolver.of(lab)) if llm else None
        request = AggregateJobRequest(job=await lab.upload(job), model=model)
        with _status(folder, None if frontend().detaches else model) as failures:
            reply = await lab.perform(request, folder, spans=Path(os.devnull))
            found = Aggregation.model_validate(reply, from_attributes=True)
            failures += filter(None, [found.failure])
    return found


async def _analyst(resolver: ParticipantResolver) -> ModelChoice:
    name = resolver.model or os.environ.get(_MODEL_VARIABLE)
    if not (resolver.llm_backend or resolver.codex_bin or os.environ.get("GHOSTLAB_LLM_BACKEND")):
        name = name or _USUAL_MODEL
        if name.partition(":")[0] not in BACKENDS:
            name = name.replace("/", ":", 1) if name.partition("/")[0] in BACKENDS else f"openai:{name}"
    return require_model(await resolver.choose(name, SandboxConfig()), "The custom analysis")


@contextmanager
def _status(folder: Path, model: ModelChoice | None) -> Iterator[list[str]]:
    """For whoever polls the folder. The file goes at the end, unless there is an error or the list has a failure."""
    if model is None:
        yield []
        return
    status, failures = {"status": "running", "startedAt": now_iso(), "model": model.label}, list[str]()
    write_atomically(folder / STATUS_FILE, json_text(status))
    try:
        yield failures
    except GhostlabError as error:
        failures.append(str(error))
        raise
    else:
        (folder / STATUS_FILE).unlink(missing_ok=True)
    finally:
        if failures:
            failed = {"status": "failed", "finishedAt": now_iso(), "error": failures[0]}
            write_atomically(folder / STATUS_FILE, json_text(status | failed))
