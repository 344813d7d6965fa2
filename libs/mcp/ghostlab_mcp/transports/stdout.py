"""Tells the messages on a server's stdout from whatever else it printed there."""

import json
import re
from typing import Any

from ghostlab_formats.checks.finding_kinds.protocol import INVALID_JSON, STDOUT_NOISE
from ghostlab_mcp.exchange import excerpt
from ghostlab_mcp.inbox import MAX_MESSAGE_BYTES, Inbox

_MESSAGE_START = re.compile(rb'\{\s*"(jsonrpc|id|result|error)"\s*:')
_REPLY_KEY = re.compile(rb"""["'](result|error)["']\s*:""")


class StdoutReader:
    """A reply that is glued to other text, or spread over lines, is a fault but is still read: the run goes on."""

    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._indented = bytearray()

    def read_line(self, line: bytes) -> None:
        if self._indented and line.startswith((b" ", b"\t", b"}")) and len(self._indented) < MAX_MESSAGE_BYTES:
            self._indented += line
            if line.startswith(b"}"):
                self.flush()
            return
        self.flush()
        if line.rstrip() == b"{":
            self._indented += line
        elif not line.strip():
            self._inbox.note(STDOUT_NOISE, "The server wrote an empty line to stdout.", "", severity="warning")
        else:
            self._read(line.strip())

    def flush(self) -> None:
        block, self._indented = bytes(self._indented).strip(), bytearray()
        if block and self._is_awaited_reply(_parsed(block)):
            self._inbox.note(INVALID_JSON, "A message is spread over several lines.", _text(block))
            self._inbox.receive(block, is_salvaged=True)
        elif block:
            self._note_noise(block)

    def _read(self, line: bytes) -> None:
        value = _parsed(line)
        if self._is_message(value[0] if isinstance(value, list) and value else value):
            self._inbox.receive(line)
        elif value is not None:
            self._note_noise(line)
        elif glued := self._glued_reply(line):
            self._note_noise(line.replace(glued, b"", 1))
            self._inbox.receive(glued, is_salvaged=True)
        elif line.startswith(b"{") and _REPLY_KEY.search(line) and self._inbox.waiter_named_in(_text(line)):
            self._inbox.receive(line)
        else:
            self._note_noise(line)

    def _is_message(self, value: Any) -> bool:
        """A structured log may have an `id` or a `result` too, and a debugging aid may print the request."""
        if not isinstance(value, dict) or any(
            (value.get("id"), value.get("method")) == (exchange.request["id"], exchange.method)
            for exchange, _ in self._inbox.waiting.values()
        ):
            return False
        return "jsonrpc" in value or self._is_awaited_reply(value)

    def _is_awaited_reply(self, value: Any) -> bool:
        is_reply = isinstance(value, dict) and bool(value.keys() & {"result", "error"})
        return is_reply and isinstance(value.get("id"), int | str) and value["id"] in self._inbox.waiting

    def _glued_reply(self, line: bytes) -> bytes | None:
        if not (start := _MESSAGE_START.search(line)):
            return None
        try:
            value, length = json.JSONDecoder().raw_decode(rest := _text(line[start.start() :]))
        except (ValueError, RecursionError):
            return None
        return rest[:length].encode() if self._is_awaited_reply(value) else None

    def _note_noise(self, noise: bytes) -> None:
        during = next((f" during {exchange.method}" for exchange, _ in self._inbox.waiting.values()), "")
        self._inbox.note(
            STDOUT_NOISE, f"The server wrote this to stdout{during}: {excerpt(_text(noise))}", _text(noise)
        )


def _parsed(data: bytes) -> Any:
    try:
        return json.loads(_text(data))
    except (ValueError, RecursionError):
        return None


def _text(data: bytes) -> str:
    return data.decode(errors="replace")
