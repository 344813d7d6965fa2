"""The smallest input that still fails."""

from collections.abc import Awaitable, Callable, Iterator
from typing import Any, TypeVar

from ghostlab_discovery.values.words import RESERVED_HOST
from ghostlab_formats.document import canonical

T = TypeVar("T")


async def shrink(value: T, allowed: Callable[[T], bool], still_fails: Callable[[T], Awaitable[bool]]) -> T:
    """Takes each simplification that still fails, until none does. Once `allowed` refuses everything, it ends."""
    tried = {canonical(value)}
    while True:
        for simpler in simplifications(value):
            key = canonical(simpler)
            if key not in tried and allowed(simpler):
                tried.add(key)
                if await still_fails(simpler):
                    value = simpler
                    break
        else:
            return value


def simplifications(value: Any) -> Iterator[Any]:
    """Strictly simpler values, the boldest first."""
    if isinstance(value, dict):
        yield from ({key: item for key, item in value.items() if key != dropped} for dropped in value)
        yield from (value | {key: simpler} for key, item in value.items() for simpler in simplifications(item))
    elif isinstance(value, list):
        yield from _parts(value)
        for index, item in enumerate(value[:3]):
            yield from ([*value[:index], simpler, *value[index + 1 :]] for simpler in simplifications(item))
    elif isinstance(value, str) and RESERVED_HOST not in value:  # Part of a reserved name may be a real one.
        yield from _parts(value)
    elif isinstance(value, int) and not isinstance(value, bool):
        yield from (value - step * (1 if value > 0 else -1) for step in _halvings(abs(value)))


def _parts(sequence: Any) -> Iterator[Any]:
    """The sequence less its end or its start, by a half, a quarter and so on. An empty one is another case."""
    for step in _halvings(len(sequence) // 2):
        yield sequence[:-step]
        yield sequence[step:]


def _halvings(number: int) -> Iterator[int]:
    while number:
        yield number
        number //= 2
