"""Ctrl-C and SIGTERM: first the polite way to stop, if a command offers one, then cancellation."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from ghostlab_formats.errors import RunCancelledError
from ghostlab_runtime.system import on_signal, stop_signals

ResultT = TypeVar("ResultT")

_polite_ways: list[Callable[[], bool]] = []


@contextmanager
def on_interrupt(stop: Callable[[], bool]) -> Iterator[None]:
    """`stop` returns False if it has no way to end the command."""
    _polite_ways.append(stop)
    try:
        yield
    finally:
        _polite_ways.remove(stop)


def run_until_interrupted(
    command: Coroutine[Any, Any, ResultT], new_loop: Callable[[], asyncio.AbstractEventLoop] | None = None
) -> ResultT:
    async def supervised() -> ResultT:
        task = asyncio.ensure_future(command)
        for number in stop_signals():
            on_signal(number, lambda: _interrupt(task))
        try:
            return await task
        except asyncio.CancelledError:
            raise RunCancelledError("Interrupted.") from None

    with asyncio.Runner(loop_factory=new_loop) as runner:
        return runner.run(supervised())


def _interrupt(task: asyncio.Future[Any]) -> None:
    if not (_polite_ways and _polite_ways[-1]()):
        task.cancel()
