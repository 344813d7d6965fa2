"""The files in a user's folder that hold secrets: the lab's own state, Git's credentials, `.env` files and the like."""

import io
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ghostlab_formats.document import well_formed
from ghostlab_formats.security.credentials import URL_PART, credentials_within, is_plain
from ghostlab_sandbox.guest.pipes import open_without_waiting

INSTALLED = {"node_modules", "site-packages"}

_ENV_FILE = re.compile(
    r"(?!.*\b(example|sample|template|dist)\b)(\.env([._-].+)?|.+\.env|\.envrc|\.dev\.vars"
    r"|\.(npmrc|yarnrc(\.yml)?|pypirc|pgpass|my\.cnf|s3cfg|vault-token)|\.?mcp\.json|claude_desktop_config\.json"
    r"|\.?(secrets?|credentials|token|client_secret.*|service[_-]?account.*)\.(json|ya?ml|toml|ini)|credentials|kubeconfig"
    r"|.+\.(tfvars|tfstate(\.backup)?|p12|pfx)|id_(rsa|dsa|ecdsa|ed25519)|.*key\.pem)"
)
"""A `.env` file, or one that other tools keep credentials in. All are treated alike."""
_KEY_AND_VALUE = re.compile(r"""(?<![\w-])([\w-]+)["']? *: *["']?([^"',\n]+)""")
_ALWAYS_HIDDEN = {".ghostlab", ".git-credentials", ".netrc"}
_FILES_OF_A_RUNNING_LAB = {"token", "nats.conf"}
_GIT_LOGIN = re.compile(r"(?<=http://)[^/\s]*@|(?<=https://)[^/\s]*@")
_GIT_SECRET_SETTING = re.compile(
    r"^[ \t]*(extraheader|helper|[\w-]*(token|pass|password|secret|apikey))[ \t]*=(.*\\\r?\n)*.*\n?",
    re.IGNORECASE | re.MULTILINE,
)
_LARGEST_READ = 256 * 1024
_SHORTEST_KEY = 8


@dataclass
class PrivateFiles:
    hidden: dict[Path, str | None] = field(default_factory=dict)
    """What no sandbox sees. A text is shown in the file's place."""
    env_files: list[Path] = field(default_factory=list)


def is_env_file(path: Path) -> bool:
    return bool(_ENV_FILE.fullmatch(path.name)) and os.path.isfile(path)  # noqa: PTH113


def private_files_in(root: Path) -> PrivateFiles:
    """Installed packages are not searched."""
    found = PrivateFiles()
    for folder, folders, names in os.walk(root):
        if folder != str(root) and set(names) >= _FILES_OF_A_RUNNING_LAB:
            found.hidden[Path(folder)] = None
            folders.clear()
            continue
        found.hidden |= {Path(folder, name): None for name in _ALWAYS_HIDDEN.intersection([*folders, *names])}
        found.env_files += filter(is_env_file, (Path(folder, name) for name in names if _ENV_FILE.fullmatch(name)))
        if "HEAD" in names and "objects" in folders:
            found.hidden |= _git_credentials(Path(folder), names)
            folders[:] = {"modules", "worktrees"}.intersection(folders)
        elif "pyvenv.cfg" in names or "conda-meta" in folders:
            folders.clear()
        folders[:] = set(folders) - INSTALLED - _ALWAYS_HIDDEN
    return found


def secrets_of(env_file: Path, shown_at: str) -> dict[str, str]:
    """Its key-like values, each under the name `PATH:VARIABLE`."""
    secrets: dict[str, str] = {}
    for variable, value in _settings_in(_text_of(env_file)):
        is_hook = "hook" in variable.lower()  # Only there is a URL's path surely a key.
        keys = [key for found, key in credentials_within(variable, value) if found != URL_PART or is_hook]
        for key in (key for key in keys if len(key) >= _SHORTEST_KEY and not is_plain(key.lstrip("/"))):
            name = well_formed(f"{shown_at}:{variable}")
            while secrets.setdefault(name, well_formed(key)) != well_formed(key):
                name += "_"
    return secrets


def _settings_in(text: str) -> Iterator[tuple[str, str]]:
    """Lines of `NAME=value`, and the pairs of JSON or YAML."""
    from dotenv.parser import parse_stream

    for line in parse_stream(io.StringIO(text)):
        if line.key and line.value and line.key[0] not in '{"':
            yield line.key.rpartition(":")[2], line.value
        elif line.key or line.error:
            yield from ((name, value.strip()) for name, value in _KEY_AND_VALUE.findall(line.original.string))


def _git_credentials(repository: Path, names: list[str]) -> dict[Path, str | None]:
    """Git needs the rest of its configuration."""
    hidden: dict[Path, str | None] = {repository / name: None for name in names if "credential" in name}
    for path in (repository / name for name in names if name.startswith("config")):
        text = _text_of(path)
        if (harmless := _GIT_SECRET_SETTING.sub("", _GIT_LOGIN.sub("", text))) != text:
            hidden[path] = harmless
    return hidden


def _text_of(path: Path) -> str:
    try:
        with open_without_waiting(str(path)) as file:
            return (file.read(_LARGEST_READ) or b"").decode("utf-8-sig", errors="surrogateescape")
    except OSError:
        return ""
