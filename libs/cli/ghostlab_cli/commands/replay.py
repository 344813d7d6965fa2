"""Send a run's recorded calls to today's server, and show what changed.

Fields that vary between two replays are ignored. Exits 1 if a result changed. It needs no model.
"""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from ghostlab.options import JobOptions
from ghostlab.servers.regression import Replay, replay
from ghostlab_cli import options
from ghostlab_cli.output import on_terminal, print_json
from ghostlab_cli.terminal import say
from ghostlab_formats.text.wording import count, some


async def command(
    run_dir: Annotated[Path, typer.Argument(help="The folder of a `test` or `check` run, or of one conversation.")],
    case: Annotated[str | None, typer.Argument(help="A case's id. Without it: every case.")] = None,
    target: Annotated[Path | None, typer.Option(help="Today's server, if it is not the job's.")] = None,
    server: options.ServerOption = None,
    spec: Annotated[Path | None, typer.Option(help="The spec. By default the one that the run belongs to.")] = None,
    job: Annotated[str | None, typer.Option(help="A job's name or folder.")] = None,
    as_json: options.JsonOption = False,
    **shared: Unpack[JobOptions],
) -> None:
    with on_terminal(as_json):
        found = await replay.aio(run_dir, case, _show, target=target, server=server, spec=spec, job=job, **shared)
        say(f"\n{found.changed} of {count(found.compared, 'result')} changed.")
    if as_json:
        by_case = {name: [call.to_data() for call in calls] for name, calls in found.cases.items()}
        print_json({"compared": found.compared, "changed": found.changed, "cases": by_case})
    if found.changed or not found.compared:
        raise typer.Exit(1)


def _show(name: str, found: Replay) -> None:
    say(name)
    for call in found.cases[name]:
        if call.not_compared:
            say(f"  unknown  {call.tool}: {call.not_compared}")
            continue
        say(
            f"  {'changed' if call.changes else 'same':8} {call.tool}"
            + (f" (varies: {some(call.ignored)})" if call.ignored else "")
        )
        for change in call.changes:
            say(f"           {change}")
