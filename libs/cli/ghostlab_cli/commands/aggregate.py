"""Sum up a folder of persona trials: statistics, segments and what differs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated

import typer

from ghostlab import Event
from ghostlab._files import write_atomically
from ghostlab._models import BACKENDS, budget_of, require_model
from ghostlab._participants import ParticipantResolver
from ghostlab._trials.job import read_job
from ghostlab_cli import options
from ghostlab_cli.lab import DetachOption, GatewayOption, open_lab
from ghostlab_cli.stages.output import print_json, show_path, words_aside
from ghostlab_cli.terminal import say, warn
from ghostlab_formats.agents.models import ModelChoice
from ghostlab_formats.document import JsonObject, json_text, now_iso
from ghostlab_formats.errors import GhostlabError, UsageError
from ghostlab_formats.requests.trials import AggregateJob, JobAggregated
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.text.wording import count, percent
from ghostlab_formats.trials.base import REPORT_FILE, STATUS_FILE

_SWITCH = "PLAYGROUND_REPORTING_ENABLE_LLM"
_MODEL_VARIABLE = "PLAYGROUND_REPORTING_LLM_MODEL"
_USUAL_MODEL = "openai/gpt-4o-mini"
_LINES_SHOWN = 10


async def command(
    job_dir: Annotated[Path, typer.Argument(help="A folder of trials, or the folder of one of our runs.")],
    root: Annotated[Path | None, typer.Option(help="Where the paths in each trial's config.json start.")] = None,
    task: Annotated[Path | None, typer.Option(help="Use this task's policy for every trial.")] = None,
    llm: Annotated[
        bool | None, typer.Option("--llm/--no-llm", help=f"Have a model write the custom analysis. Or set {_SWITCH}=1.")
    ] = None,
    llm_backend: options.LlmBackendOption = None,
    model: options.ModelOption = None,
    codex_bin: options.CodexBinOption = None,
    sandbox: options.SandboxOption = None,
    max_cost: options.MaxCostOption = None,
    max_tokens: options.MaxTokensOption = None,
    as_json: options.JsonOption = False,
    gateway: GatewayOption = None,
    detach: DetachOption = False,
) -> None:
    """It writes aggregation.json and aggregation.html there. They can be read while a model is still at work."""
    if llm is None:
        llm = os.environ.get(_SWITCH, "").strip().lower() in ("1", "true", "yes", "on")
    for_a_model = {"--model": model, "--llm-backend": llm_backend, "--codex-bin": codex_bin, "--sandbox": sandbox}
    for flag, value in (for_a_model | {"--max-cost": max_cost, "--max-tokens": max_tokens}).items():
        if value is not None and not llm:
            raise UsageError(f"{flag} is for the custom analysis, which is off. Add --llm, or leave it out.")
    secrets, budget = Secrets(), budget_of(max_cost, max_tokens)
    job = read_job(job_dir, root, task).to_bytes()
    with words_aside(as_json, detach):
        async with open_lab(gateway, detach=detach) as lab:
            resolver = ParticipantResolver(lab.upload, secrets, sandbox, budget, (), llm_backend, model, codex_bin)
            request = AggregateJob(job=await lab.upload(job), model=await _analyst(resolver) if llm else None)
            with _status(job_dir, request.model) if request.model and not detach else nullcontext():
                reply = await lab.run(
                    request, folder=job_dir, spans=Path(os.devnull), secrets=secrets, on_event=_show_progress
                )
                _show(reply, job_dir)
    if as_json:
        print_json({key: value for key, value in reply.to_data().items() if key != "files"})


async def _analyst(resolver: ParticipantResolver) -> ModelChoice:
    name = resolver.model or os.environ.get(_MODEL_VARIABLE)
    if not (resolver.llm_backend or resolver.codex_bin or os.environ.get("GHOSTLAB_LLM_BACKEND")):
        name = name or _USUAL_MODEL
        if name.partition(":")[0] not in BACKENDS:
            name = name.replace("/", ":", 1) if name.partition("/")[0] in BACKENDS else f"openai:{name}"
    return require_model(await resolver.choose(name, SandboxConfig()), "The custom analysis")


@contextmanager
def _status(folder: Path, model: ModelChoice) -> Iterator[None]:
    """For whoever polls the folder. The file is gone once all went well."""
    status = {"status": "running", "startedAt": now_iso(), "model": model.label}
    write_atomically(folder / STATUS_FILE, json_text(status))
    try:
        yield
    except GhostlabError as error:
        failed = {"status": "failed", "finishedAt": now_iso(), "error": str(error)}
        write_atomically(folder / STATUS_FILE, json_text(status | failed))
        raise
    (folder / STATUS_FILE).unlink(missing_ok=True)


def _show_progress(event: Event) -> None:
    if event.kind == "analyses":
        warn(f"{REPORT_FILE} can be read now. Analyses that the model has still to write: {event.text}.")


def _show(reply: JobAggregated, folder: Path) -> None:
    for problem in reply.problems[:_LINES_SHOWN]:
        warn(f"warning: {problem}")
    if len(reply.problems) > _LINES_SHOWN:
        warn("warning: the report lists more such problems.")
    coverage, gaps, state = reply.coverage, reply.what_differs["gaps"], reply.reporting
    say(
        f"{coverage['artifactReadyTrials']:,} of {count(coverage['trialCount'], 'trial')} counted, "
        f"{coverage['completedWithoutArtifactTrials']:,} with no usable output, {coverage['pendingTrials']:,} pending."
    )
    if compared := reply.what_differs["comparisons"]:
        rate = percent(reply.what_differs["falseDiscoveryRate"])
        say(f"{count(len(gaps), 'gap')} in {count(compared, 'comparison')}, at a false-discovery rate of {rate}.")
    for gap in gaps[:_LINES_SHOWN]:
        say(f"  {_gap_line(gap)}")
    if state["totalUnits"]:
        advice = " Add --llm for the rest." if state["readyUnits"] else ""
        say(f"Custom analysis: {state['completedUnits']:,} of {state['totalUnits']:,} written.{advice}")
    if reply.usage.requests:
        say(f"Models: {reply.usage}")
    show_path("Report", folder / REPORT_FILE)
    if reply.failures:
        raise GhostlabError(f"The model failed at {len(reply.failures):,} of the analyses. {reply.failures[0]}")


def _gap_line(gap: JsonObject) -> str:
    is_share = gap["category"] is not None
    sides = (
        f"{format(side['estimate'], '.0%' if is_share else ',.2f')} for {side['bucket']}"
        for side in (gap["higher"], gap["lower"])
    )
    facet = f"{gap['facetKey']} = {gap['category']}" if is_share else gap["facetKey"]
    return f"{facet}, by {gap['dimension']}: {', '.join(sides)}"
