"""Room in the budget for the requests in flight, so that many at once pass a limit by no more than one would."""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pydantic import TypeAdapter

from ghostlab_formats.agents.models import Budget, Usage, total_usage
from ghostlab_formats.errors import BudgetExceededError
from ghostlab_models.spending import run_usage
from ghostlab_models.time_limits import clock_stopped
from ghostlab_runtime.work import Work

_Held = dict[str, tuple[float, Usage]]
"""By request: when it lapses, in case its replica dies, and the most that it is expected to use."""
_HELD: TypeAdapter[_Held] = TypeAdapter(_Held)
_POLL_SECONDS = 0.1


@asynccontextmanager
async def reserved(work: Work, budget: Budget, most: Usage, seconds: float) -> AsyncIterator[None]:
    """Waits while those in flight may use up the rest. Book what was used before the block ends."""
    key, name = f"reserved/{work.run_id}", uuid.uuid4().hex
    try:
        with clock_stopped():
            while True:
                held, revision = await _read(work, key)
                if not await _has_room(work, budget, [usage for _, usage in held.values()]):
                    await asyncio.sleep(_POLL_SECONDS)
                elif await _write(work, key, held | {name: (time.time() + seconds, most)}, revision):
                    break
        yield
    finally:
        await asyncio.shield(_release(work, key, name))


async def _has_room(work: Work, budget: Budget, in_flight: list[Usage]) -> bool:
    spent = total_usage(await run_usage(work))
    if reason := budget.reached_by(spent):
        raise BudgetExceededError(f"Stopped: {reason}.")
    if not (in_flight and spent.requests):
        return not in_flight
    # An endpoint may bill for more than it was sent, so the first request goes alone and the average counts too.
    share = len(in_flight) / spent.requests
    as_so_far = Usage(input_tokens=round(spent.tokens * share), cost_usd=(spent.cost_usd or 0) * share)
    return not (budget.reached_by(sum(in_flight, spent)) or budget.reached_by(spent + as_so_far))


async def _release(work: Work, key: str, name: str) -> None:
    while True:
        held, revision = await _read(work, key)
        if held.pop(name, None) is None or await _write(work, key, held, revision):
            return


async def _read(work: Work, key: str) -> tuple[_Held, int | None]:
    if (entry := await work.bus.state.get(key)) is None:
        return {}, None
    held = _HELD.validate_json(entry.value)
    return {name: each for name, each in held.items() if each[0] > time.time()}, entry.revision


async def _write(work: Work, key: str, held: _Held, revision: int | None) -> bool:
    state, value = work.bus.state, _HELD.dump_json(held)
    return await (state.create(key, value) if revision is None else state.update(key, value, revision))
