"""Loads what the later stages of a run need while the embedded lab only waits, as it does for a server to start."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import asynccontextmanager
from functools import partial

from ghostlab_formats.document import Document
from ghostlab_runtime.handlers import load_handler

# Longer than the pauses within a sandbox's start, which a chore would only delay.
_QUIET_SECONDS = 0.15
_TURN_SECONDS = 0.02


@asynccontextmanager
async def preload(queues: Iterable[str]) -> AsyncIterator[None]:
    working = asyncio.create_task(_do_while_idle(_chores(queues)))
    try:
        yield
    finally:
        working.cancel()


def _chores(queues: Iterable[str]) -> Iterator[Callable[[], object]]:
    yield from (partial(load_handler, queue) for queue in queues)
    documents = [Document]
    for document in documents:
        yield document.model_rebuild
        documents += document.__subclasses__()
    from ghostlab_reporting.dashboard.page import TEMPLATES, template

    yield from (partial(template, path.name) for path in TEMPLATES.glob("*.html"))


async def _do_while_idle(chores: Iterator[Callable[[], object]]) -> None:
    turn_ends = 0.0
    for chore in chores:
        if time.monotonic() > turn_ends:
            if not turn_ends or not await _is_idle_for(0.002):
                while not await _is_idle_for(_QUIET_SECONDS):
                    pass
            turn_ends = time.monotonic() + _TURN_SECONDS
        chore()


async def _is_idle_for(seconds: float) -> bool:
    used = time.process_time()
    await asyncio.sleep(seconds)
    return time.process_time() - used < 0.001
