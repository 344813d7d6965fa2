"""Runs many pieces of work with a bounded number in flight."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

ResultT = TypeVar("ResultT")


async def run_all(jobs: Iterable[Callable[[], Awaitable[ResultT]]], concurrency: int) -> list[ResultT]:
    """Starts the jobs in order and returns their results in that order. The first exception cancels the rest."""
    waiting = enumerate(jobs)
    results: dict[int, ResultT] = {}

    async def take_jobs() -> None:
        for index, job in waiting:
            results[index] = await job()

    workers = [asyncio.create_task(take_jobs()) for _ in range(concurrency)]
    try:
        await asyncio.gather(*workers)
    finally:
        for worker in workers:
            worker.cancel()
        await asyncio.wait(workers)
    return [results[index] for index in range(len(results))]
