"""Content-addressed artifacts, stored as chunks so that neither side holds a whole one in memory."""

import hashlib
import io
from collections.abc import AsyncIterator
from pathlib import Path
from typing import IO, cast

from ghostlab_bus.base import KeyValue
from ghostlab_formats.blob import Blob
from ghostlab_formats.errors import HarnessError
from ghostlab_wire.v1 import events_pb2, work_pb2

CHUNK_BYTES = 512 * 1024
INLINE_BYTES = 256 * 1024


class Blobs:
    """A chunk's key follows from its content, so a repeated or concurrent write changes nothing but the expiry."""

    def __init__(self, chunks: KeyValue) -> None:
        self._chunks = chunks

    async def put(self, content: bytes | Path) -> Blob:
        with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as stream:
            return await self.put_stream(stream)

    async def put_stream(self, stream: IO[bytes]) -> Blob:
        stream.seek(0)
        digest = hashlib.file_digest(cast(io.BufferedIOBase, stream), "sha256").hexdigest()
        stream.seek(0)
        size = 0
        while chunk := stream.read(CHUNK_BYTES):
            await self._chunks.put(f"{digest}/{size}", chunk)
            size += len(chunk)
        return Blob(digest=digest, size=size)

    async def stream(self, blob: Blob) -> AsyncIterator[bytes]:
        for offset in range(0, blob.size, CHUNK_BYTES):
            entry = await self._chunks.get(f"{blob.digest}/{offset}")
            if entry is None:
                raise HarnessError(f"The artifact {blob.digest[:12]} has expired, or was never uploaded.")
            yield entry.value

    async def read(self, blob: Blob) -> bytes:
        return b"".join([chunk async for chunk in self.stream(blob)])

    async def save(self, blob: Blob, path: Path) -> None:
        with path.open("wb") as file:
            async for chunk in self.stream(blob):
                file.write(chunk)

    async def pack(self, payload: bytes) -> bytes:
        """A message that is small enough for the bus, whatever the size of the payload."""
        if len(payload) <= INLINE_BYTES:
            return work_pb2.Artifact(inline=payload).SerializeToString()
        blob = await self.put(payload)
        return work_pb2.Artifact(blob=events_pb2.Blob(digest=blob.digest, size=blob.size)).SerializeToString()

    async def unpack(self, message: bytes) -> bytes:
        artifact = work_pb2.Artifact.FromString(message)
        if artifact.HasField("blob"):
            return await self.read(Blob(digest=artifact.blob.digest, size=artifact.blob.size))
        return artifact.inline
