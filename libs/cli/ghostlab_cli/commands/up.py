"""Run NATS and one process per service on this machine."""

import asyncio
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from ghostlab_cli.stack.layout import lay_out, require_nats_for_a_cluster
from ghostlab_cli.stack.supervisor import StackSupervisor, exclusive
from ghostlab_cli.terminal import say
from ghostlab_formats.errors import UsageError


async def command(
    state_dir: Annotated[Path, typer.Option(help="Holds the streams, the logs, env and pids.json.")] = Path(
        ".ghostlab/up"
    ),
    port: Annotated[int, typer.Option(min=0, max=65535, help="The gateway's port; 0 for any free one.")] = 50051,
    allow_local: Annotated[bool, typer.Option("--allow-local", help="Accept runs with no sandbox.")] = False,
    replicas: Annotated[int, typer.Option(min=1, max=16, help="Processes for each service.")] = 1,
    nats_nodes: Annotated[int, typer.Option(help="1, or 3 for a cluster.")] = 1,
) -> None:
    """Listens on loopback only, stays in the foreground, and restarts any process that dies."""
    if nats_nodes not in (1, 3):
        raise UsageError("--nats-nodes is 1 or 3.")
    if nats_nodes > 1:
        require_nats_for_a_cluster()
    state = state_dir.resolve()
    with exclusive(state) as lock, suppress(asyncio.CancelledError):
        layout = lay_out(state, port, allow_local, replicas, nats_nodes)
        async with StackSupervisor(state, lock).running(layout):
            say(f"The lab is ready at {layout.gateway}; Ctrl-C stops it. To use it from another terminal:")
            say(f"  set -a; . {shlex.quote(str(state / 'env'))}; set +a")
            await asyncio.Event().wait()
