"""Tells when a server fails for want of a program or a package, which is no fault in an image that the lab chose."""

import re

ADVICE = (
    "Declare its packages, name an image that has them (sandbox.image, or `docker run -i IMAGE`), "
    "or pass --sandbox local."
)

_LONGEST_READ = 20_000
_NAME = r"[\w.+/@-]{1,200}"
_PROGRAM = r"(?:[\w.+/-]{0,100}/s?bin/[\w.+-]{1,60}|[\w+-]{1,60})"
_SIGNS = [
    re.compile(sign, re.IGNORECASE)
    for sign in (
        rf"\bspawn\w* ({_NAME}) ENOENT",
        rf"\b(?:ba|da)?sh: (?:(?:line )?\d+: )?(?:exec: )?({_NAME}): (?:command )?not found",
        rf"\benv: .?({_PROGRAM}).?: No such file",
        rf"\[Errno 2\] No such file or directory: '({_PROGRAM})'",
        rf"\b(?:No module named|Cannot find (?:module|package)) '({_NAME})'",
        rf"\b({_PROGRAM})['\"`]? (?:is not installed|(?:is |was )?not (?:found )?[io]n (?:your |the )?\$?(?-i:PATH))",
        r"\bexecutable (?:file )?(?:not found|does(?: not|n't) exist)|Bad git executable",
        r"ImportError|ModuleNotFoundError|MODULE_NOT_FOUND|ERR_DLOPEN_FAILED|Cannot find native|another platform",
        r"cannot open shared object|invalid ELF header|Exec format error|NODE_MODULE_VERSION|\bGLIBC(?:XX)?_\d",
    )
]


def what_is_missing(said: str, given: str = "") -> str:
    """The words that say so, if any. What the server was `given` may well not exist, and is no need of its own."""
    said = " ".join(said[-_LONGEST_READ:].split())  # Loggers wrap lines.
    for sign in _SIGNS:
        for found in sign.finditer(said):
            if not (found.lastindex and re.search(rf"(?<!\w){re.escape(found[1])}(?!\w)", given)):
                return found[0]
    return ""
