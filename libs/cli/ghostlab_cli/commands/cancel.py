"""Cancel a run on a gateway."""

from typing import Annotated

import typer

from ghostlab import Client
from ghostlab_cli.options import GatewayOption
from ghostlab_cli.terminal import say


async def command(run: Annotated[str, typer.Argument(help="The run's id.")], gateway: GatewayOption = None) -> None:
    """The results that have finished are kept, and `ghostlab watch` still fetches them."""
    async with Client(gateway) as lab:
        cancelled = await lab.cancel(run.strip())
    say(f"Run {run} is cancelled." if cancelled else f"Run {run} had already ended.")
