"""Hold the conversations of a dataset, and sum them up."""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from ghostlab.conversations.running import run_dataset
from ghostlab.options import ConversationOptions
from ghostlab_cli import options
from ghostlab_cli.options import DetachOption
from ghostlab_cli.output import on_terminal, print_json, show_path, show_totals
from ghostlab_cli.terminal import say
from ghostlab_formats.text.commands import quote_word


async def command(
    dataset: Annotated[Path, typer.Option(help="The dataset's folder.")],
    limit: Annotated[int | None, typer.Option(min=1, help="Run only the first N cases.")] = None,
    approved_only: Annotated[bool, typer.Option("--approved-only", help="Run only the approved cases.")] = False,
    evaluate: Annotated[bool, typer.Option("--evaluate", help="Give each conversation a verdict.")] = False,
    capabilities: Annotated[Path | None, typer.Option(help="capabilities.json, to tell invented tools by.")] = None,
    concurrency: options.ConcurrencyOption = None,
    repeat: options.RepeatOption = None,
    resume: Annotated[bool, typer.Option("--resume", help="Finish the latest run of this dataset.")] = False,
    strict: options.StrictOption = False,
    as_json: options.JsonOption = False,
    detach: DetachOption = False,
    **shared: Unpack[ConversationOptions],
) -> None:
    options.refuse_when_detached(detach, {"strict": strict, "resume": resume}, "strict resume")
    with on_terminal(as_json, detach):
        report = await run_dataset.aio(
            dataset,
            limit=limit,
            approved_only=approved_only,
            evaluate=evaluate,
            capabilities=capabilities,
            concurrency=concurrency,
            repeat=repeat,
            resume=resume,
            **shared,
        )
        show_totals(report.results)
        show_path("Summary", report.run_dir / "summary.md")
        show_path("Dashboard", report.run_dir / "dashboard.html")
        if report.has_task:
            say(f"For the persona report: ghostlab aggregate {quote_word(str(report.run_dir))}")
    if as_json:
        print_json(report.summary.to_data(), report.run_dir)
    report.require_pass(strict=strict)
