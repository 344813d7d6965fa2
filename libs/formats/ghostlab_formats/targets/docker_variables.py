"""The variables that a `docker run` command takes from the user's shell and files, which only the client can read."""

import re
import warnings
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.reader import InputWarning, read_text
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.targets.docker_command import ENGINE_SETTING, DockerCommand, Flag
from ghostlab_formats.targets.target import Connection


def with_docker_variables(connection: Connection, secrets: Secrets, folder: Path) -> Connection:
    """Puts the values of `-e NAME` and `--env-file` into `env`. Any other command is returned as it is."""
    if not (command := DockerCommand.read(connection.argv)):
        return connection
    files = [folder / Path(path).expanduser() for path in command.values("--env-file")]
    from_files = dict(setting for path in files for setting in _settings_in(path))
    unread = [] if command.image else [name for flag, name in pairwise(command.rest) if flag in ("-e", "--env")]
    passed = [*command.values("--env"), *unread, *(name for name, value in from_files.items() if value is None)]
    env = dict(connection.env)
    for name in passed:
        if name.isidentifier() and name not in env and (value := secrets.expand(f"${{{name}}}")) != f"${{{name}}}":
            env[name] = value
    if command.image and (idle := [name for name in env if name not in passed and not ENGINE_SETTING.fullmatch(name)]):
        warnings.warn(f"{idle[0]} does not reach the container. Add `-e {idle[0]}`.", InputWarning, stacklevel=3)
    if not files:
        return connection.model_copy(update={"env": env})
    flags = []
    for name, text in from_files.items():
        # A value stays out of the command line, unless its name means something else to the engine's program.
        is_kept_apart = text is None or (not ENGINE_SETTING.fullmatch(name) and env.setdefault(name, text) == text)
        flags.append(Flag("--env", name if is_kept_apart else f"{name}={text}"))
    command.flags = flags + [flag for flag in command.flags if flag.name != "--env-file"]
    return connection.model_copy(update={"command": command.argv[0], "args": command.argv[1:], "env": env})


def _settings_in(path: Path) -> Iterator[tuple[str, str | None]]:
    """As the engines read it: quotes are part of a value, and a name alone stands for the user's own variable."""
    for number, line in enumerate(re.split(r"\r\n|[\r\n]", read_text(path)), start=1):
        name, equals, value = line.lstrip().partition("=")
        if name.startswith("#") or not (name or equals):
            continue
        if not re.fullmatch(r"\S+", name):
            raise UsageError(f"{path}, line {number}: Docker reads only NAME=value, with no `export` and no spaces.")
        if re.search(r"""^(["']).*\1$|\s#|\s$""", value):
            kept = "Docker keeps quotes, comments and spaces as part of a value"
            warnings.warn(f"{path}, line {number}: {kept}, and so does the lab.", InputWarning, stacklevel=2)
        yield name, value if equals else None
