"""Create, run and read jobs in the browser."""

import importlib.util
import os
from typing import Annotated

import typer

from ghostlab_cli.options import GatewayOption
from ghostlab_formats.errors import UsageError


def command(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 8501,
    server_address: Annotated[str, typer.Option(help="The address to listen on.")] = "localhost",
    show: Annotated[bool, typer.Option("--open/--no-open", help="Open the printed link in the browser.")] = True,
    gateway: GatewayOption = None,
) -> None:
    """It shows the jobs of the current folder, and starts their stages with the commands that you would type."""
    if importlib.util.find_spec("streamlit") is None:
        raise UsageError("The UI needs Streamlit, which is the `ui` extra. Install it: pip install 'streamlit>=1.69'")
    from ghostlab_ui.server import serve

    if gateway:
        os.environ["GHOSTLAB_GATEWAY"] = gateway
    serve(server_address.strip().strip("[]"), port, opens_browser=show)
