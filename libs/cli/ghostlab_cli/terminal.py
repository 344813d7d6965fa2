"""Output that servers, models and users cannot turn into commands for the terminal or a CI runner."""

import os
import sys

from ghostlab.frontend import printable
from ghostlab_formats.document import utf8

_ANSWER_SECONDS = 120


def say(text: str = "") -> None:
    print(printable(text), flush=True)


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def has_a_person() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty() and not os.environ.get("CI")


async def ask(question: str) -> bool:
    """Enter says yes. Silence says no, so that a run that nobody watches still ends."""
    import asyncio
    import threading
    from concurrent.futures import Future

    line: Future[bytes] = Future()
    line.set_running_or_notify_cancel()
    print(f"{printable(question)} [Y/n] ", end="", file=sys.stderr, flush=True)
    # The command could not exit while one of asyncio's own threads waited for the line.
    threading.Thread(target=lambda: line.set_result(os.read(sys.stdin.fileno(), 1024)), daemon=True).start()
    answers, _ = await asyncio.wait([asyncio.wrap_future(line)], timeout=_ANSWER_SECONDS)
    return any(typed and typed.strip().lower() in (b"", b"y", b"yes") for typed in (each.result() for each in answers))


def say_json(line: str) -> None:
    """For scripts. JSON has its own escapes, and is UTF-8 whatever the locale."""
    sys.stdout.flush()
    sys.stdout.buffer.write(utf8(line.rstrip("\n") + "\n"))
    sys.stdout.buffer.flush()
