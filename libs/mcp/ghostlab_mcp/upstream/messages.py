"""A request of the server's and its answer, whole. They hold secrets, and never leave this process."""

import json
import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import SplitResult, urlsplit

from ghostlab_formats.document import utf8
from ghostlab_formats.targets.upstream import AnsweredBy, Fault, StubReply

# Clients retry a 5xx, take a 404 for an answer, and sign in again after a 401.
NO_REPLY_STATUS = 424
LAB_SIGNATURE = "Ghostlab stands in for this API"
LARGEST_BODY = 8 * 1024**2


@dataclass
class WebRequest:
    method: str
    url: str
    headers: dict[str, str] = field(default_factory=dict)
    """By their names in small letters."""
    body: bytes = b""
    time: float = field(default_factory=time.monotonic)

    @cached_property
    def parts(self) -> SplitResult:
        return urlsplit(self.url)

    @property
    def host(self) -> str:
        return self.parts.hostname or ""

    @cached_property
    def text(self) -> str:
        return self.body.decode(errors="replace")

    @property
    def whole(self) -> str:
        return "\n".join([self.url, *self.headers.values(), self.text])


@dataclass
class WebAnswer:
    by: AnsweredBy
    status: int | None = None
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""
    fault: Fault | None = None
    note: str = ""
    """Why the lab has no real reply, or how the request breaks the OpenAPI file."""
    bad_values: list[Any] = field(default_factory=list)
    """The values that the OpenAPI file does not allow. A request of the wrong shape has none."""

    @classmethod
    def of(cls, reply: StubReply, by: AnsweredBy) -> "WebAnswer":
        if reply.fault:
            return cls(by, fault=reply.fault)
        is_json = reply.data is not None
        headers = {"content-type": "application/json" if is_json else "text/plain; charset=utf-8"}
        headers |= {name.lower(): str(value) for name, value in reply.headers.items()}
        return cls(by, reply.status, headers, utf8(json.dumps(reply.data) if is_json else reply.text))

    @classmethod
    def refusal(cls, note: str, status: int = NO_REPLY_STATUS, by: AnsweredBy = "lab") -> "WebAnswer":
        answer = cls.of(error_reply(status), by)
        answer.note = note
        return answer


def error_reply(status: int, headers: dict[str, str | int] | None = None) -> StubReply:
    """With its message in both of the places where clients look for one."""
    data = {"error": {"code": status, "message": LAB_SIGNATURE}, "message": LAB_SIGNATURE}
    return StubReply(status=status, data=data, headers=headers or {})


def host_is_loopback(host: str) -> bool:
    return host in ("localhost", "::1") or (host.startswith("127.") and host.replace(".", "").isdecimal())
