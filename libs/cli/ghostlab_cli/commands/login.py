"""Log in to a server that uses OAuth, in your browser. Later commands use the token, and renew it."""

from typing import Annotated, Unpack

import typer

from ghostlab.options import OAuthOptions
from ghostlab.servers.login import login, login_url
from ghostlab_cli import options
from ghostlab_cli.output import on_terminal
from ghostlab_cli.terminal import say


async def command(
    url: options.ServerUrlArgument = None,
    target: options.OptionalTargetOption = None,
    server: options.ServerOption = None,
    spec: options.SpecOption = None,
    job: options.JobOption = None,
    redirect_uri: Annotated[
        str | None,
        typer.Option(help="Where the browser returns to. For --oauth-client-id it is http://127.0.0.1:8765/callback."),
    ] = None,
    **shared: Unpack[OAuthOptions],
) -> None:
    """Here --oauth-client-id names a client that you registered by hand, or the URL of its metadata document."""
    with on_terminal():
        status = await login.aio(login_url(url, target, server, spec, job), redirect_uri=redirect_uri, **shared)
    say(f"Logged in, with the scopes {' '.join(status.scopes)}." if status.scopes else "Logged in.")
