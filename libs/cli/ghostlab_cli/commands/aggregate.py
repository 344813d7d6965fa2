"""Sum up a folder of persona trials: statistics, segments and what differs."""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from ghostlab import Event
from ghostlab.conversations.personas import LLM_SWITCH, aggregate
from ghostlab.options import ModelOptions
from ghostlab.results import Aggregation
from ghostlab_cli import options
from ghostlab_cli.options import DetachOption
from ghostlab_cli.output import on_terminal, print_json, show_path
from ghostlab_cli.terminal import say, warn
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import GhostlabError
from ghostlab_formats.text.wording import count, percent
from ghostlab_formats.trials.base import REPORT_FILE

_LINES_SHOWN = 10


async def command(
    job_dir: Annotated[Path, typer.Argument(help="A folder of trials, or the folder of one of our runs.")],
    root: Annotated[Path | None, typer.Option(help="Where the paths in each trial's config.json start.")] = None,
    task: Annotated[Path | None, typer.Option(help="Use this task's policy for every trial.")] = None,
    llm: Annotated[
        bool | None,
        typer.Option("--llm/--no-llm", help=f"Have a model write the custom analysis. Or set {LLM_SWITCH}=1."),
    ] = None,
    as_json: options.JsonOption = False,
    detach: DetachOption = False,
    **shared: Unpack[ModelOptions],
) -> None:
    """It writes aggregation.json and aggregation.html there. They can be read while a model is still at work."""
    with on_terminal(as_json, detach):
        shared["on_event"] = _show_progress
        found = await aggregate.aio(job_dir, root=root, task=task, llm=llm, **shared)
        _show(found, job_dir)
    if found.failure:
        raise GhostlabError(found.failure)
    if as_json:
        print_json(found.to_data())


def _show_progress(event: Event) -> None:
    if event.kind == "analyses":
        warn(f"{REPORT_FILE} can be read now. Analyses that the model has still to write: {event.text}.")


def _show(found: Aggregation, folder: Path) -> None:
    for problem in found.problems[:_LINES_SHOWN]:
        warn(f"warning: {problem}")
    if len(found.problems) > _LINES_SHOWN:
        warn("warning: the report lists more such problems.")
    coverage, gaps, state = found.coverage, found.what_differs["gaps"], found.reporting
    say(
        f"{coverage['artifactReadyTrials']:,} of {count(coverage['trialCount'], 'trial')} counted, "
        f"{coverage['completedWithoutArtifactTrials']:,} with no usable output, {coverage['pendingTrials']:,} pending."
    )
    if compared := found.what_differs["comparisons"]:
        rate = percent(found.what_differs["falseDiscoveryRate"])
        say(f"{count(len(gaps), 'gap')} in {count(compared, 'comparison')}, at a false-discovery rate of {rate}.")
    for gap in gaps[:_LINES_SHOWN]:
        say(f"  {_gap_line(gap)}")
    if state["totalUnits"]:
        advice = " Add --llm for the rest." if state["readyUnits"] else ""
        say(f"Custom analysis: {state['completedUnits']:,} of {state['totalUnits']:,} written.{advice}")
    if found.usage.requests:
        say(f"Models: {found.usage}")
    show_path("Report", folder / REPORT_FILE)


def _gap_line(gap: JsonObject) -> str:
    is_share = gap["category"] is not None
    sides = (
        f"{format(side['estimate'], '.0%' if is_share else ',.2f')} for {side['bucket']}"
        for side in (gap["higher"], gap["lower"])
    )
    facet = f"{gap['facetKey']} = {gap['category']}" if is_share else gap["facetKey"]
    return f"{facet}, by {gap['dimension']}: {', '.join(sides)}"
