"""Lends out what is costly to open, such as a vendor's client with its connection, to one borrower at a time."""

from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass
class _Pool:
    borrowers: int = 0
    idle: list[Any] = field(default_factory=list)
    opened: AsyncExitStack = field(default_factory=AsyncExitStack)


_pools: dict[Hashable, _Pool] = {}


@asynccontextmanager
async def borrowed(kind: Hashable, open_one: Callable[[], AbstractAsyncContextManager[T]]) -> AsyncIterator[T]:
    """All of a kind are closed when its last borrower leaves."""
    pool = _pools.setdefault(kind, _Pool())
    pool.borrowers += 1
    try:
        lent = pool.idle.pop() if pool.idle else await pool.opened.enter_async_context(open_one())
        try:
            yield lent
        finally:
            pool.idle.append(lent)
    finally:
        pool.borrowers -= 1
        if not pool.borrowers:
            await _pools.pop(kind).opened.aclose()
