"""Hold one conversation between an emulated user and an agent."""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from ghostlab.conversations.running import run
from ghostlab.options import ConversationOptions
from ghostlab_cli import options
from ghostlab_cli.options import DetachOption
from ghostlab_cli.output import on_terminal, print_json, show_path
from ghostlab_cli.terminal import say
from ghostlab_formats.reports.scorecard import DatasetSummary
from ghostlab_formats.text.wording import count


async def command(
    scenario: Annotated[Path, typer.Option(help="The scenario file.")],
    persona: Annotated[Path | None, typer.Option(help="The persona file of the emulated user.")] = None,
    strict: options.StrictOption = False,
    as_json: options.JsonOption = False,
    detach: DetachOption = False,
    **shared: Unpack[ConversationOptions],
) -> None:
    """The scenario's own assertions are checked at once. `ghostlab evaluate` has a model judge the rest."""
    options.refuse_when_detached(detach, {"strict": strict}, "strict")
    with on_terminal(as_json, detach):
        report = await run.aio(scenario, persona=persona, **shared)
        _show(report.summary, report.run_dir)
        show_path("Dashboard", report.run_dir / "dashboard.html")
    if as_json:
        print_json(report.summary.results[0].to_data(), report.run_dir)
    report.require_pass(strict=strict)


def _show(summary: DatasetSummary, folder: Path) -> None:
    row = summary.results[0]
    say(
        f"\nStatus: {row.status}, after {count(row.turns, 'turn')}." + (f" Verdict: {row.verdict}." * bool(row.verdict))
    )
    if spent := summary.usage.get("total"):
        say(f"Models: {spent}")
    if row.run_dir:
        show_path("Report", folder / "report.md")
