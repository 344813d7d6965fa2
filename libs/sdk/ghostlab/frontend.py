"""What an operation tells a front end, such as the command line, while it runs."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any, NoReturn

from ghostlab_formats.document import well_formed
from ghostlab_formats.parsing.validation import InputWarning

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# GitHub Actions and Azure Pipelines obey such lines.
_CI_COMMAND = re.compile(r"^(\s*:)(:)|(#)(#(?:vso)?\[)", re.MULTILINE)


class Frontend:
    """This one serves programs: they get warnings as Python's own, and all else in the result."""

    owns_process = False
    """Whether the logs of libraries are ours to silence."""
    detaches = False
    """Whether the run is only submitted. `detached` then gets its id, and ends the operation by raising."""
    can_ask = False
    """Whether a person is there to answer `ask`."""

    def say(self, text: str) -> None:
        pass

    def warn(self, text: str) -> None:
        warnings.warn(printable(text.removeprefix("warning: ")), InputWarning, stacklevel=3)

    async def ask(self, question: str) -> bool:
        return False

    def progress(self) -> AbstractContextManager[Callable[[Any], object] | None]:
        """Entered for as long as a run is worth watching. What it gives is called with each event."""
        return nullcontext()

    def on_interrupt(self, stop: Callable[[], bool]) -> AbstractContextManager[None]:
        """`stop` ends the runs and keeps what has finished. It returns False if it cannot."""
        return nullcontext()

    def detached(self, run_id: str) -> NoReturn:
        raise NotImplementedError


_current: ContextVar[Frontend] = ContextVar("frontend")


@contextmanager
def using(chosen: Frontend) -> Iterator[None]:
    token = _current.set(chosen)
    try:
        yield
    finally:
        _current.reset(token)


def frontend() -> Frontend:
    return _current.get(Frontend())


def say(text: str) -> None:
    frontend().say(text)


def warn(text: str) -> None:
    frontend().warn(text)


def printable(text: str) -> str:
    """The text with its control characters spelt out."""
    text = _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))
    return well_formed(_CI_COMMAND.sub(lambda found: " ".join(filter(None, found.groups())), text))
