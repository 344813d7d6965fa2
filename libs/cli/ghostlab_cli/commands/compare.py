"""Compare two runs, and fail on a regression."""

from pathlib import Path
from typing import Annotated

import typer

from ghostlab._files import write_atomically
from ghostlab._records import read_run
from ghostlab_cli.lab import GatewayOption, open_lab
from ghostlab_cli.options import JsonOption
from ghostlab_cli.stages.output import print_json
from ghostlab_cli.terminal import say
from ghostlab_formats.reports.results import CaseResult
from ghostlab_formats.requests.reporting import CompareRuns


async def command(
    base: Annotated[Path, typer.Option("--base", help="The earlier run: its folder or its results.json.")],
    candidate: Annotated[Path, typer.Option("--candidate", help="The run to judge.")],
    output: Annotated[
        Path | None, typer.Option("--output", dir_okay=False, help="Also write the Markdown here.")
    ] = None,
    as_json: JsonOption = False,
    gateway: GatewayOption = None,
) -> None:
    """Takes dataset runs and `test` results. Exits 1 when a case got worse, or is no longer executed."""
    request = CompareRuns(
        base_name=str(base), base=_outcomes(base), candidate_name=str(candidate), candidate=_outcomes(candidate)
    )
    async with open_lab(gateway) as lab:
        reply = await lab.run(request)
    if output:
        write_atomically(output, reply.markdown)
    if as_json:
        print_json(reply.comparison.to_data())
    else:
        say(reply.markdown.rstrip())
    raise typer.Exit(0 if reply.comparison.passed else 1)


def _outcomes(path: Path) -> list[CaseResult]:
    """The rows without their evidence, which would only make the request large."""
    rows = read_run(path).results.results
    for row in rows:
        row.calls, row.findings = [], []
        if row.conversation:
            row.conversation.messages, row.conversation.judged = [], []
    return rows
