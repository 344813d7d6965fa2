"""Output that servers, models and users cannot turn into commands for the terminal or a CI runner."""

import sys

from ghostlab.frontend import printable
from ghostlab_formats.document import utf8


def say(text: str = "") -> None:
    print(printable(text), flush=True)


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def say_json(line: str) -> None:
    """For scripts. JSON has its own escapes, and is UTF-8 whatever the locale."""
    sys.stdout.flush()
    sys.stdout.buffer.write(utf8(line.rstrip("\n") + "\n"))
    sys.stdout.buffer.flush()
