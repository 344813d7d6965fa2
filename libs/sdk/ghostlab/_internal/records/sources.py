"""Digests of the files that a target is made of, so that a result can tell when they have been edited."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

# A server may write to a data file that its command names, and that makes it no other server.
_PROGRAM_SUFFIXES = (".py", ".pyz", ".js", ".mjs", ".cjs", ".ts", ".mts", ".sh", ".rb", ".pl", ".php", ".go", ".jar")


def programs_in(argv: Iterable[str], *folders: Path) -> dict[str, str]:
    """By the word as it is written. A relative path counts from the first folder that has it."""
    paths = {}
    for word in argv:
        path = os.path.expanduser(os.path.expandvars(word))  # noqa: PTH111
        if path.endswith(_PROGRAM_SUFFIXES):
            paths[word] = next(filter(os.path.isfile, (folder / path for folder in folders)), None)
    return {word: digest_of(path) for word, path in paths.items() if path}


def digest_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return "unreadable"


def changed(then: dict[str, str], now: dict[str, str]) -> list[str]:
    """Of what both know: an older run has no digests, and another machine may lack a file."""
    return [name for name, digest in now.items() if then.get(name, digest) != digest]
