"""Filling in a target from the client's environment, and finding the credentials in it."""

import io
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ghostlab_formats.document import canonical
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.reader import InputWarning, read_text
from ghostlab_formats.security.credentials import credentials_within
from ghostlab_formats.security.literals import with_literals
from ghostlab_formats.security.logins import takes_a_login
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.targets.docker_variables import with_docker_variables
from ghostlab_formats.targets.target import Connection, Target

_ADDRESS = re.compile(r'://[^\s"]+')


def expand_target(target: Target, secrets: Secrets, base: Path | None = None, *, may_log_in: bool = True) -> Target:
    """The target as services need it: variables expanded, `cwd` absolute, and credentials known to `secrets`.

    A relative `cwd` or `env_file` starts at `base`. With no `cwd`, the sandbox decides where the server starts.
    """
    expanded = with_connection(target, secrets.expand_document(target.connection), secrets, base, may_log_in=may_log_in)
    warn_of_unset_variables(target.id, expanded.connection)
    return expanded


def with_connection(
    target: Target, connection: Connection, secrets: Secrets, base: Path | None, *, may_log_in: bool = True
) -> Target:
    """The rest of `expand_target`, for a connection that has no variable left to expand."""
    folder = (base or Path()).absolute()
    if target.transport == "stdio":
        if connection.cwd:
            connection.cwd = str(folder / Path(connection.cwd).expanduser())
        if connection.env_file:
            connection.env = _read_env_file(folder / Path(connection.env_file).expanduser()) | connection.env
            connection.env_file = ""
        connection = with_docker_variables(connection, secrets, Path(connection.cwd or Path.cwd()))
    if target.is_remote:
        _prepare_for_http(target.id, connection)
        if may_log_in and takes_a_login(connection) and connection.url not in secrets.login_urls:
            secrets.login_urls.append(connection.url)
    remember_credentials(target.id, connection, secrets)
    return target.model_copy(update={"connection": connection})


def _read_env_file(path: Path) -> dict[str, str]:
    from dotenv import dotenv_values

    values = dotenv_values(stream=io.StringIO(read_text(path)), interpolate=False)
    return {name: value for name, value in values.items() if value is not None}


def _prepare_for_http(target_id: str, connection: Connection) -> None:
    connection.url = connection.url.strip()
    connection.headers = {name: value.strip() for name, value in connection.headers.items()}
    try:
        parts = urlsplit(connection.url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        unset = _unset_variables(connection.url)
        fix = f"Set {unset[0]}." if unset else "Write it as http://HOST:PORT/PATH or https://HOST/PATH."
        raise UsageError(f"The `url` of '{target_id}' is not a web address. {fix}")
    for name, value in connection.headers.items():
        if not (value.isascii() and value.isprintable()):
            raise UsageError(f"The header {name} of '{target_id}' holds a line break or a non-ASCII character.")


def _unset_variables(text: str) -> list[str]:
    return re.findall(r"\$\{(?:env:)?(\w+)\}", text)


def warn_of_unset_variables(target_id: str, connection: Connection) -> None:
    texts = [connection.url, connection.cwd, *connection.env.values(), *connection.headers.values()]
    for name in dict.fromkeys(_unset_variables(" ".join(texts))):
        warnings.warn(f"{name} is not set, so '{target_id}' gets ${{{name}}} as written.", InputWarning, stacklevel=3)


def credentials_in(connection: Connection) -> Iterator[tuple[str, str]]:
    """Credentials that were written out in full."""
    found: list[tuple[str, str]] = []

    def note(name: str, value: str, is_variable: bool) -> str:
        found.extend(credentials_within(name, value))
        return value

    with_literals(connection, note)
    for name, value in dict.fromkeys(found):
        is_encoded = any(value in text for text in _ADDRESS.findall(canonical(connection.to_data())))
        yield name, unquote(value) if is_encoded else value


def remember_credentials(owner: str, connection: Connection, secrets: Secrets) -> None:
    for name, value in credentials_in(connection):
        if value not in secrets.values.values():
            free = (f"{owner}_{name}", *(f"{owner}_{name}_{number}" for number in range(2, len(secrets.values) + 2)))
            secrets.values[next(each for each in (name, *free) if each not in secrets.values)] = value
