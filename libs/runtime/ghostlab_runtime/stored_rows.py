"""A run's rows on their way from the planner to reporting. As documents, they take five times the memory."""

from collections.abc import AsyncIterator, Iterable
from typing import Any

from ghostlab_formats.blob import Blob
from ghostlab_formats.reports.outcome import CaseRef
from ghostlab_formats.reports.results import CaseResult
from ghostlab_runtime.work import Work
from ghostlab_wire.codec import decode, encode


class RowStore:
    def __init__(self, work: Work) -> None:
        self._work = work
        self._lines: dict[str, bytes] = {}

    def __contains__(self, ref: CaseRef) -> bool:
        return ref.key in self._lines

    def add(self, *rows: CaseResult) -> None:
        for row in rows:
            self._lines[row.ref.key] = encode(row, self._work.seal) + b"\n"

    async def store(self, order: Iterable[CaseRef]) -> Blob:
        return await self._work.put_pieces(self._lines[ref.key] for ref in order)


async def read_rows(work: Work, stored: Blob) -> AsyncIterator[Any]:
    """The JSON data of each row."""
    rest = b""
    async for chunk in work.run_store.blobs.stream(stored):
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            yield decode(line, work.seal)
