"""Writes what a run sends into the folder that the user chose."""

from collections.abc import Iterable
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import BinaryIO

from ghostlab_client.connection import GatewayConnection
from ghostlab_formats.document import json_bytes
from ghostlab_formats.errors import HarnessError
from ghostlab_formats.files import append_line, replacing, write_atomically
from ghostlab_formats.reports.trace import SPANS_FILE, Span
from ghostlab_wire.v1 import events_pb2, gateway_pb2

JOURNAL = "results.partial.jsonl"
"""The finished rows of a run that has no report, one on each line."""

_SPAN_FIELDS = tuple(Span.model_fields)
_values_of = attrgetter(*_SPAN_FIELDS)


class RunFolder:
    def __init__(
        self, connection: GatewayConnection, path: Path, spans: Path | None = None, superseded: Iterable[str] = ()
    ) -> None:
        """`superseded` names an earlier run's files. They go when this run's arrive, which may need their places."""
        self._connection = connection
        self._path = path
        self._spans = spans or path / SPANS_FILE
        self._superseded = list(superseded)

    async def write_files(self, event: events_pb2.Event) -> None:
        while event.files and self._superseded:
            self._remove(Path(self._superseded.pop()))
        for file in event.files:
            if file.HasField("blob"):
                with replacing(self._place_of(file.path)) as stream:
                    await download(self._connection, file.blob, stream)
            else:
                write_atomically(self._place_of(file.path), file.text)

    def append_spans(self, response: gateway_pb2.WatchRunResponse) -> None:
        spans = [*(span for event in response.events for span in event.spans_recorded.spans), *response.spans]
        if spans:
            append_line(self._spans, b"\n".join(map(_span_line, spans)))

    def _remove(self, name: Path) -> None:
        with suppress(FileNotFoundError, IsADirectoryError, NotADirectoryError):
            (self._path / name).unlink()
        with suppress(OSError):  # A folder that holds anything else stays.
            for folder in name.parents[:-1]:
                (self._path / folder).rmdir()

    def _place_of(self, name: str) -> str:
        parts = name.split("/")
        if not parts[0] or ".." in parts or not name.strip("./"):
            raise HarnessError(f"The lab sent a file that would lie outside the run's folder: {name!r}.")
        return f"{self._path}/{name}"


def _span_line(span: events_pb2.Span) -> bytes:
    fields = dict(zip(_SPAN_FIELDS, _values_of(span), strict=True))
    fields["attributes"], fields["linked_trace_ids"] = dict(span.attributes), span.linked_trace_ids[:]
    return json_bytes(fields)


async def download(connection: GatewayConnection, blob: events_pb2.Blob, into: BinaryIO) -> None:
    async def attempt() -> None:
        into.seek(0)
        request = gateway_pb2.GetBlobRequest(blob=blob)
        async for response in connection.stub.GetBlob(request, metadata=connection.metadata):
            into.write(response.chunk)

    await connection.patiently(attempt)
