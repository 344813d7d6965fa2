"""What a run has spent, by role, kept where every replica sees it."""

import asyncio
from collections.abc import Iterable, Mapping
from typing import Any
from weakref import WeakValueDictionary

from pydantic import TypeAdapter

from ghostlab_formats.agents.models import Budget, Role, Usage, UsageByRole, merge_usage, total_usage
from ghostlab_runtime.work import Work

_SPENDING: TypeAdapter[UsageByRole] = TypeAdapter(UsageByRole)


class _Bookings:
    """A replica's bookings take turns, and a turn books all that wait. So only replicas compete for the total."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._waiting: list[UsageByRole] = []

    async def add(self, work: Work, spent: UsageByRole) -> None:
        self._waiting.append(spent)
        async with self._turn:
            if due := list(self._waiting):
                while not await _try_to_book(work, merge_usage(due)):
                    pass
                del self._waiting[: len(due)]


_bookings: WeakValueDictionary[str, _Bookings] = WeakValueDictionary()


async def run_usage(work: Work) -> UsageByRole:
    entry = await work.bus.state.get(_key(work))
    return _SPENDING.validate_json(entry.value) if entry else {}


async def budget_reached(work: Work, budget: Budget) -> str | None:
    """Why the run may spend no more, or None if it may."""
    return None if budget == Budget() else budget.reached_by(total_usage(await run_usage(work)))


async def start_from(work: Work, spent: Iterable[Mapping[Any, Usage]]) -> None:
    """For a resumed run, before its first request. A replay changes nothing."""
    if total := merge_usage(spent):
        await work.bus.state.create(_key(work), _SPENDING.dump_json(total))


async def book(work: Work, role: Role, usage: Usage) -> None:
    # A turn that was cut off might have been stored, and the next would book it again.
    await asyncio.shield(_bookings.setdefault(work.run_id, _Bookings()).add(work, {role: usage}))


async def _try_to_book(work: Work, spent: UsageByRole) -> bool:
    state, key = work.bus.state, _key(work)
    entry = await state.get(key)
    if entry is None:
        return await state.create(key, _SPENDING.dump_json(spent))
    total = merge_usage([_SPENDING.validate_json(entry.value), spent])
    return await state.update(key, _SPENDING.dump_json(total), entry.revision)


def _key(work: Work) -> str:
    return f"usage/{work.run_id}"
