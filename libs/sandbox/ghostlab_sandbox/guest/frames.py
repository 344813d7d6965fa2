"""Many channels over one byte stream: all that a backend has to carry between a caller and a sandbox."""

import struct

OPEN, DATA, EOF, CREDIT, REPLY, STDERR, SIGNAL, CLOSE = range(8)
TERM, KILL = 15, 9
"""What a SIGNAL frame can ask for. The caller's own system may not know these signals."""

UPSTREAM_ADDRESS = "127.80.80.80"
"""What every name stands for in a sandbox whose caller plays the web."""
CHUNK = 256 * 1024
WINDOW = 4 * CHUNK
"""The most DATA that a channel's reader has yet to give CREDIT for, so that a stalled channel stalls no other."""

SILENCE_SECONDS = 120
"""A supervisor that hears nothing for this long ends its sandbox: the broker or the caller has stopped."""

_HEADER = struct.Struct(">IBI")
_LARGEST_FRAME = 16 * 1024 * 1024


def encode(channel: int, kind: int, payload: bytes = b"") -> bytes:
    return _HEADER.pack(channel, kind, len(payload)) + payload


class Decoder:
    def __init__(self) -> None:
        self._pending = bytearray()

    def feed(self, data: bytes) -> list[tuple[int, int, bytes]]:
        """The channel, kind and payload of each frame that `data` completes."""
        self._pending += data
        frames = []
        while len(self._pending) >= _HEADER.size:
            channel, kind, size = _HEADER.unpack_from(self._pending)
            if size > _LARGEST_FRAME:
                raise ValueError(f"not a frame: {bytes(self._pending[:80])!r}")
            end = _HEADER.size + size
            if len(self._pending) < end:
                break
            frames.append((channel, kind, bytes(self._pending[_HEADER.size : end])))
            del self._pending[:end]
        return frames
