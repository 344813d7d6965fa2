"""Say whether a job's target is ready to ship, and what to fix first."""

from pathlib import Path
from typing import Annotated

import typer

from ghostlab._jobs.job import find_job
from ghostlab_cli import options
from ghostlab_cli.lab import DetachOption, GatewayOption, open_lab
from ghostlab_cli.reports import Exports, JunitOption, SarifOption, SummaryOption
from ghostlab_cli.stages.output import print_json, words_aside
from ghostlab_cli.stages.reviewing import review


async def command(
    spec: options.SpecOption = None,
    job: options.JobOption = None,
    results: Annotated[Path | None, typer.Option(help="A run's folder or results.json. By default the latest.")] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 unless the verdict is `ready`.")] = False,
    waive: options.WaiveOption = None,
    junit: JunitOption = None,
    sarif: SarifOption = None,
    summary: SummaryOption = None,
    as_json: options.JsonOption = False,
    gateway: GatewayOption = None,
    detach: DetachOption = False,
) -> None:
    options.refuse_when_detached(detach, {"--strict": strict, "--junit": junit, "--sarif": sarif, "--summary": summary})
    exports = Exports(junit, sarif, summary)
    exports.remove_earlier()
    chosen = find_job(spec, job)
    with words_aside(as_json, detach):
        async with open_lab(gateway, detach=detach) as lab:
            readiness, folder = await review(lab, chosen, exports, results, waive or [])
    if as_json:
        print_json(readiness.to_data(), folder)
    if strict and readiness.verdict != "ready":
        raise typer.Exit(1)
