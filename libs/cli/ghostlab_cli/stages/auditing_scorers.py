"""`ghostlab audit --task --scorer`."""

from pathlib import Path

from ghostlab._decoys import decoys_for
from ghostlab._lab import Lab
from ghostlab._participants import ParticipantResolver
from ghostlab._scorers import read_scoring
from ghostlab._workspaces import Folder, filters_of
from ghostlab_formats.conversations.conversation import run_name
from ghostlab_formats.errors import UsageError
from ghostlab_formats.judging.audit import Audit
from ghostlab_formats.parsing.reader import read_document
from ghostlab_formats.requests.benchmark import BenchmarkTask
from ghostlab_formats.requests.scoring import AuditScorer

_NO_WORKSPACE = "The decoys started from no files, which misses most weak spots. Give --workspace."


async def audit_scorer(
    lab: Lab,
    resolver: ParticipantResolver,
    task: Path,
    scorer: Path,
    workspace: Path | None,
    output_dir: Path,
    concurrency: int,
) -> tuple[Audit, Path]:
    """The audit, and the folder that holds it."""
    scoring, definition = await read_scoring(task, scorer, resolver), read_document(task, BenchmarkTask)
    if not scoring.judge and (resolver.model or resolver.llm_backend or resolver.codex_bin):
        raise UsageError(f"{scorer} has no judge, so a model has no part in its audit. Leave out the model's flags.")
    start = workspace or task.parent / definition.workspace
    folder = Folder(start, filters_of(definition, task)) if workspace or start.is_dir() else None
    request = AuditScorer(
        scoring=scoring,
        decoys=await decoys_for(scoring.scorer, folder, lab.upload),
        concurrency=concurrency,
        notes=[] if folder else [_NO_WORKSPACE],
    )
    run_dir = output_dir / run_name(definition.task_id, "audit")
    return (await lab.run(request, folder=run_dir, secrets=resolver.secrets)).audit, run_dir
