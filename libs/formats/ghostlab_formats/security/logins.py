"""How OAuth access tokens travel with a run: among its secrets, under names that say which server each is for."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from ghostlab_formats.document import utf8
from ghostlab_formats.targets.target import Connection
from ghostlab_formats.text.commands import join_command

RENEW_TOKEN = "renew_token"
"""The action by which a service asks the client for a token in place of one that was refused."""

_TOKEN_NAME = re.compile(r"OAUTH_TOKEN_([0-9A-F]{16})_(\d+)")
_DEFAULT_PORTS = {"http": 80, "https": 443}


class Token(NamedTuple):
    name: str
    value: str
    """It is empty while the client has no token yet, but can ask the user to log in."""


def logins_folder(home: Path) -> Path:
    """No sandbox is shown it."""
    return home / ".ghostlab" / "logins"


def takes_a_login(connection: Connection) -> bool:
    """What the user gave for the `Authorization` header stands."""
    return "authorization" not in map(str.lower, connection.headers) and "@" not in urlsplit(connection.url).netloc


def server_key(url: str) -> str:
    """The same for each way of writing one server's address, and for no other path or query."""
    parts = urlsplit(url)
    port = parts.port or _DEFAULT_PORTS.get(parts.scheme)
    address = f"{parts.scheme}://{parts.hostname}:{port}{parts.path.rstrip('/')}?{parts.query}"
    return hashlib.sha256(utf8(address)).hexdigest()[:16].upper()


def token_name(url: str, number: int) -> str:
    return f"OAUTH_TOKEN_{server_key(url)}_{number}"


def tokens_for(url: str, secrets: Mapping[str, str]) -> list[Token]:
    """The newest is last."""
    key = server_key(url)
    named = [found for found in map(_TOKEN_NAME.fullmatch, secrets) if found and found[1] == key]
    return [Token(found[0], secrets[found[0]]) for found in sorted(named, key=lambda found: int(found[2]))]


def login_command(url: str, *flags: str) -> str:
    return f"`{join_command(['ghostlab', 'login', url, *flags])}`"


def ways_in(url: str) -> str:
    return (
        f"Run {login_command(url)}. In CI, give --oauth-client-id ID, with the secret in GHOSTLAB_OAUTH_CLIENT_SECRET. "
        "For a fixed key, give --header 'Authorization: Bearer ${TOKEN}', or `headers` in the server's file."
    )
