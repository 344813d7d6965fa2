"""Output that servers, models and users cannot turn into commands for the terminal or a CI runner."""

import re
import sys

from ghostlab_formats.document import utf8, well_formed

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# GitHub Actions and Azure Pipelines obey such lines.
_CI_COMMAND = re.compile(r"^(\s*:)(:)|(#)(#(?:vso)?\[)", re.MULTILINE)


def printable(text: str) -> str:
    """The text with its control characters spelt out."""
    text = _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))
    return well_formed(_CI_COMMAND.sub(lambda found: " ".join(filter(None, found.groups())), text))


def say(text: str = "") -> None:
    print(printable(text), flush=True)


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def say_json(line: str) -> None:
    """For scripts. JSON has its own escapes, and is UTF-8 whatever the locale."""
    sys.stdout.flush()
    sys.stdout.buffer.write(utf8(line.rstrip("\n") + "\n"))
    sys.stdout.buffer.flush()
