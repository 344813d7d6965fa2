"""A run's rows on their way from the planner to reporting."""

import io
import tempfile
from collections.abc import AsyncIterator, Iterable
from typing import Any, Self

from ghostlab_formats.blob import Blob
from ghostlab_formats.reports.outcome import CaseRef
from ghostlab_formats.reports.results import CaseResult
from ghostlab_runtime.work import Work
from ghostlab_wire.codec import decode, encode


class RowStore:
    """They wait in a nameless file."""

    def __init__(self, work: Work) -> None:
        self._work = work
        self._offsets: dict[str, int] = {}

    def __enter__(self) -> Self:
        self._file = tempfile.TemporaryFile()
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __contains__(self, ref: CaseRef) -> bool:
        return ref.key in self._offsets

    def add(self, *rows: CaseResult) -> None:
        for row in rows:
            self._offsets[row.ref.key] = self._file.seek(0, io.SEEK_END)
            self._file.write(encode(row, self._work.secret_markers) + b"\n")

    async def store(self, order: Iterable[CaseRef]) -> Blob:
        return await self._work.put_pieces(map(self._line_of, order))

    def _line_of(self, ref: CaseRef) -> bytes:
        self._file.seek(self._offsets[ref.key])
        return self._file.readline()


async def read_rows(work: Work, stored: Blob) -> AsyncIterator[Any]:
    """The JSON data of each row."""
    rest = b""
    async for chunk in work.run_store.blobs.stream(stored):
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            yield decode(line, work.secret_markers)
