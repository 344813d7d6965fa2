"""Tokens for sandboxes: all that a case asks for or none, in the order of asking."""

import asyncio
import contextlib
import secrets
from collections.abc import Iterator

from ghostlab_formats.errors import InterruptedWorkError, UsageError


class Capacity:
    def __init__(self, size: int, token_seconds: float = 60) -> None:
        self._size = size
        self._free = size
        self._token_seconds = token_seconds
        self._unused: dict[str, asyncio.TimerHandle] = {}
        self._turn = asyncio.Lock()
        self._freed = asyncio.Event()

    async def grant(self, count: int, patience: float) -> list[str]:
        """Empty if there was no room within `patience` seconds."""
        if count > self._size:
            raise UsageError(
                f"A case needs {count} sandboxes at once, and the broker holds {self._size}. "
                "Raise GHOSTLAB_SANDBOX_CAPACITY."
            )
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(patience), self._turn:
                while self._free < count:
                    self._freed.clear()
                    await self._freed.wait()
                return [self._issue() for _ in range(count)]
        return []

    @contextlib.contextmanager
    def redeemed(self, token: str) -> Iterator[None]:
        if token not in self._unused:
            raise InterruptedWorkError("The sandbox's lease has expired, or is not this broker's.")
        self._unused.pop(token).cancel()
        try:
            yield
        finally:
            self._give_back(token)

    def _issue(self) -> str:
        token = secrets.token_urlsafe(24)
        self._free -= 1
        self._unused[token] = asyncio.get_running_loop().call_later(self._token_seconds, self._give_back, token)
        return token

    def _give_back(self, token: str) -> None:
        self._unused.pop(token, None)
        self._free += 1
        self._freed.set()
