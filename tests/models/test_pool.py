import itertools
from contextlib import asynccontextmanager

from ghostlab_models.pool import borrowed


async def test_a_spare_has_one_borrower_at_a_time_and_is_closed_when_the_last_leaves():
    numbers, still_open = itertools.count(1), set()

    @asynccontextmanager
    async def open_one():
        still_open.add(number := next(numbers))
        yield number
        still_open.remove(number)

    async with borrowed("kind", open_one) as held:
        async with borrowed("kind", open_one) as second:
            pass
        async with borrowed("other kind", open_one) as other, borrowed("kind", open_one) as reused:
            assert (held, second, other, reused) == (1, 2, 3, 2)
        assert still_open == {1, 2}
    assert not still_open
