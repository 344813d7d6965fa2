"""Remove the login to a server, and revoke its tokens."""

from ghostlab.servers.login import login_url, logout
from ghostlab_cli import options
from ghostlab_cli.terminal import say

_ENDINGS = {
    "revoked": "Logged out. The tokens are revoked.",
    "removed": "Logged out. The authorization server did not revoke the tokens, so they are only removed from here.",
    "absent": "You were not logged in to that server.",
}


async def command(
    url: options.ServerUrlArgument = None,
    target: options.OptionalTargetOption = None,
    server: options.ServerOption = None,
    spec: options.SpecOption = None,
    job: options.JobOption = None,
) -> None:
    say(_ENDINGS[await logout.aio(login_url(url, target, server, spec, job))])
