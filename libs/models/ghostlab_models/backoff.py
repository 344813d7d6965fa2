"""Retries. After a 429, every request on that quota waits, in every replica."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import TypeVar

from ghostlab_models.errors import ModelUnavailableError, NoConnectionError
from ghostlab_models.settings import ModelSettings
from ghostlab_models.time_limits import clock_stopped
from ghostlab_runtime.work import Work

T = TypeVar("T")

_TRIES_TO_CONNECT = 4


def retry_after_in(headers: Mapping[str, str]) -> float | None:
    """The header holds seconds or a date."""
    value = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return None


class Backoff:
    def __init__(self, work: Work, quota: str, settings: ModelSettings) -> None:
        self._work = work
        self._key = f"model-pause/{quota}"
        self._settings = settings

    async def attempt(self, request: Callable[[], Awaitable[T]]) -> T:
        tries = 0
        while True:
            await self._wait_for_quota()
            tries += 1
            try:
                return await request()
            except ModelUnavailableError as error:
                wait = error.retry_after
                if wait is None:
                    wait = self._settings.model_first_wait_seconds * 2 ** (tries - 1)
                if not error.transient or wait > self._settings.model_longest_wait_seconds:
                    raise
                is_last = tries >= self._settings.model_attempts
                is_last |= isinstance(error, NoConnectionError) and tries >= _TRIES_TO_CONNECT
                if error.status == HTTPStatus.TOO_MANY_REQUESTS and not (is_last and error.retry_after is None):
                    await self._pause_everyone(wait)
                elif not is_last:
                    with clock_stopped():
                        await asyncio.sleep(wait)
                if is_last:
                    raise

    async def _wait_for_quota(self) -> None:
        while (entry := await self._work.bus.state.get(self._key)) and (left := float(entry.value) - time.time()) > 0:
            # The spread keeps those that waited together from returning in one burst.
            with clock_stopped():
                await asyncio.sleep(left * random.uniform(1, 1.1))

    async def _pause_everyone(self, seconds: float) -> None:
        state, until = self._work.bus.state, time.time() + seconds
        value = repr(until).encode()
        while not await state.create(self._key, value):
            entry = await state.get(self._key)
            if entry and (float(entry.value) >= until or await state.update(self._key, value, entry.revision)):
                return
