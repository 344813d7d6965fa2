"""Score a candidate workspace with a hidden scorer."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from ghostlab._files import write_atomically
from ghostlab._lab import Lab
from ghostlab._models import budget_of
from ghostlab._participants import ParticipantResolver
from ghostlab._scorers import read_scoring, upload_tree
from ghostlab_cli import options
from ghostlab_cli.lab import GatewayOption, open_lab
from ghostlab_cli.stages.output import print_json, show_path, words_aside
from ghostlab_cli.terminal import say, warn
from ghostlab_formats.agents.workspace import WorkspaceFilters
from ghostlab_formats.document import JsonObject, utf8
from ghostlab_formats.errors import GhostlabError, UsageError
from ghostlab_formats.parsing.reader import read_data, read_document, read_text
from ghostlab_formats.request import Blob
from ghostlab_formats.requests.scoring import MOST_REPEATS, SCORER_RUN_FILE, CandidateScored, ScoreCandidate, Scoring
from ghostlab_formats.scoring.score_report import ScorerRun
from ghostlab_formats.scoring.scorer import ScorerTask
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.text.wording import some
from ghostlab_sandbox.guest.filters import is_left_out
from ghostlab_sandbox.trees import BadTreeError, Tree

LARGEST_TRACE = 256 * 2**20


async def command(
    task: Annotated[Path, typer.Option(help="The task's task.json.")],
    scorer: Annotated[Path, typer.Option(help="The package's scorer.json.")],
    candidate: Annotated[Path, typer.Option(help="An archive from artifact-run, or a folder.")],
    output: Annotated[Path, typer.Option(dir_okay=False, help="Where the report goes.")],
    trace: Annotated[Path | None, typer.Option(help="The agent's events.jsonl, which is redacted.")] = None,
    resources: Annotated[Path | None, typer.Option(help="A JSON object of what the attempt used.")] = None,
    run_dir: Annotated[Path | None, typer.Option(file_okay=False, help="For logs. By default the report's.")] = None,
    attempt_id: Annotated[str | None, typer.Option(help="The scorer reads it, so let it name no agent.")] = None,
    seed: Annotated[int, typer.Option(help="Handed to the scorer.")] = 0,
    repeat: Annotated[
        int, typer.Option(min=1, max=MOST_REPEATS, help="Run the scorer this often, and name what varies.")
    ] = 1,
    judge_model: Annotated[str | None, typer.Option(help="In place of the judge's pinned model.")] = None,
    sandbox: options.SandboxOption = None,
    keep_sandbox: Annotated[bool, typer.Option("--keep-sandbox", help="Keep the sandbox, to look inside.")] = False,
    max_cost: options.MaxCostOption = None,
    max_tokens: options.MaxTokensOption = None,
    as_json: options.JsonOption = False,
    gateway: GatewayOption = None,
) -> None:
    """Exits 0 when there is a number, even if the candidate did not pass."""
    folder, secrets, budget = run_dir or output.parent, Secrets(), budget_of(max_cost, max_tokens)
    events, used = read_text(trace, max_bytes=LARGEST_TRACE) if trace else None, _resources(resources)
    run = ScorerRun(task_id=_task_id(task), attempt_id=attempt_id or f"attempt-{int(time.time())}")
    async with open_lab(gateway) as lab:
        resolver = ParticipantResolver(lab.upload, secrets, sandbox, budget, model=judge_model)
        try:
            scoring = await read_scoring(task, scorer, resolver, keep=keep_sandbox)
            run.hashes["scorer_package_sha256"] = scoring.package_sha256
            archive = await _send_candidate(lab, candidate, scorer)
        except BadTreeError as error:
            scored = CandidateScored.without_a_number(run, "invalid_candidate_artifact", f"{candidate}: {error}.")
        except UsageError as error:
            scored = CandidateScored.without_a_number(run, "scorer_error", str(error))
        else:
            for_the_entrypoint = {"trace": trace, "resources": resources, "keep-sandbox": keep_sandbox}
            _refuse_idle_flags(scoring, repeat, judge_model, [flag for flag, on in for_the_entrypoint.items() if on])
            request = ScoreCandidate(
                scoring=scoring,
                candidate=archive,
                attempt_id=run.attempt_id,
                seed=seed,
                trace=None if events is None else await lab.upload(utf8(events)),
                resources=used,
                repeat=repeat,
            )
            scored = await lab.run(request, folder=folder, secrets=secrets)
    write_atomically(folder / SCORER_RUN_FILE, scored.run.to_json())
    write_atomically(output, scored.report.to_json())
    with words_aside(as_json):
        _show(scored, output)
    if as_json:
        print_json(scored.report.to_data())
    if scored.run.error:
        raise GhostlabError(scored.outcome.detail)


def _task_id(task: Path) -> str:
    """A task that cannot be read gets a report too, which says why."""
    with suppress(UsageError):
        return read_document(task, ScorerTask).task_id
    return "unknown"


def _resources(path: Path | None) -> JsonObject | None:
    if not isinstance(data := read_data(path) if path else None, dict | None):
        raise UsageError(f'{path}: --resources must hold an object, such as {{"wall_time_ms": 1200}}.')
    return data


def _refuse_idle_flags(scoring: Scoring, repeat: int, judge_model: str | None, for_the_entrypoint: list[str]) -> None:
    if repeat > 1 and not scoring.scorer.runs_entrypoint:
        raise UsageError("--repeat runs the scorer's entrypoint again, and mode `judge` runs none. Leave it out.")
    for flag in [] if scoring.scorer.runs_entrypoint else for_the_entrypoint:
        warn(f"warning: mode `judge` runs no entrypoint, so --{flag} changes nothing.")
    if judge_model and not scoring.judge:
        warn("warning: this scorer has no judge, so --judge-model changes nothing.")


async def _send_candidate(lab: Lab, candidate: Path, scorer: Path) -> Blob:
    if scorer.resolve().is_relative_to(candidate.resolve()):
        raise BadTreeError("it holds the scorer, which neither its code nor a judge may see")
    try:
        if not candidate.is_dir():
            candidate.open("rb").close()
            return await lab.upload(candidate)
        with Tree() as tree:
            excludes = WorkspaceFilters().excludes
            tree.add_folder(candidate, lambda path: is_left_out(path, excludes, []))
            return await upload_tree(tree, lab.upload)
    except OSError as error:
        raise BadTreeError(f"{error.strerror}" if error.filename == str(candidate) else str(error)) from None


def _show(scored: CandidateScored, output: Path) -> None:
    report, isolation = scored.report, scored.run.isolation
    for component in report.components:
        value = "unscored" if component.value is None else f"{component.value:g}"
        say(f"  {component.id}: {value} (weight {component.weight:g}{', hard gate' * component.hard_gate})")
    if report.status == "scored":
        say(f"{'Passed' if report.passed else 'Not passed'}: {scored.summary}.")
        for warning in report.warnings:
            warn(f"warning: {warning}")
    if repeats := report.repeatability:
        varied = f"{some(repeats.unstable_components)} varied, and the totals by {repeats.max_total_spread:g}"
        say(f"In {repeats.runs} runs, {'nothing varied' if repeats.deterministic_stable else varied}.")
    if isolation and isolation.kept_at:
        say(f"Kept the sandbox: {isolation.kept_at}")
    show_path("Report", output)
