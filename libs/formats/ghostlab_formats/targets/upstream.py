"""The web API behind a server: the stubs that answer for it, and the requests that it got."""

import json
import re
from collections.abc import Sequence
from typing import Any, Literal, Self
from urllib.parse import parse_qsl, urlsplit

from pydantic import ConfigDict, Field, field_validator, model_validator

from ghostlab_formats.checks.findings import is_empty
from ghostlab_formats.document import Document, JsonObject, is_none

AnsweredBy = Literal["stub", "recording", "example", "schema", "openapi", "network", "lab"]
"""`openapi` refused a request that breaks the file. `lab` made up a failure."""
Fault = Literal["drop", "silence"]

_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+: [\t -~]*", re.ASCII)


class UpstreamRequest(Document):
    """An HTTP request that a call caused, without its secrets."""

    method: str
    url: str
    status: int | None = None
    """None if the connection was dropped or left silent."""
    answered_by: AnsweredBy = "lab"
    body: str = Field(default="", exclude_if=is_empty)
    note: str = Field(default="", exclude_if=is_empty)

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def failed(self) -> bool:
        return self.status is None or self.status >= 400

    @property
    def label(self) -> str:
        return f"{self.method} {self.url}"


class RequestPattern(Document):
    model_config = ConfigDict(extra="forbid")

    method: str = Field(default="", exclude_if=is_empty, description="By default any.")
    url: str = Field(description="A URL or a path, in which `*` is any text. The query may have more parameters.")
    body: str | JsonObject = Field(
        default="", exclude_if=is_empty, description="Text that the body holds, or fields of its JSON or form."
    )

    @field_validator("method")
    @classmethod
    def _is_a_method(cls, method: str) -> str:
        if not re.fullmatch(r"[A-Za-z]*", method):
            raise ValueError(f"{method!r} is not one HTTP method, such as GET. Leave it out for any")
        return method

    @field_validator("url")
    @classmethod
    def _is_a_url_or_a_path(cls, url: str) -> str:
        if not url.startswith(("http://", "https://", "/", "*")):
            raise ValueError("must start with https://, http://, / or *")
        return url

    @property
    def label(self) -> str:
        body = f" with {json.dumps(self.body, ensure_ascii=False)}" if self.body else ""
        return f"{self.method.upper()} {self.url}{body}".strip()

    def matches(self, method: str, url: str, body: str) -> bool:
        place, _, query = self.url.partition("?")
        parts = urlsplit(url)
        sent = parse_qsl(parts.query, keep_blank_values=True)
        return (
            self.method.upper() in ("", method)
            and _fits(parts.path if place.startswith("/") else url.partition("?")[0], place)
            and all(
                any(key == name and _fits(value, wanted) for key, value in sent)
                for name, wanted in parse_qsl(query, keep_blank_values=True)
            )
            and (self.body in body if isinstance(self.body, str) else _has_fields(fields_of(body), self.body))
        )


class StubReply(Document):
    model_config = ConfigDict(extra="forbid")

    status: int = Field(default=200, ge=200, le=599)
    headers: dict[str, str | int] = Field(default_factory=dict, exclude_if=is_empty)
    data: Any = Field(default=None, alias="json", exclude_if=is_none)
    text: str = Field(default="", exclude_if=is_empty)
    fault: Fault | None = Field(default=None, exclude_if=is_none, description="In place of a reply.")

    @model_validator(mode="after")
    def _can_be_sent(self) -> Self:
        if sum((self.data is not None, bool(self.text), bool(self.fault))) > 1:
            raise ValueError("give only one of `json`, `text` and `fault`")
        if wrong := [name for name, value in self.headers.items() if not _HEADER.fullmatch(f"{name}: {value}")]:
            raise ValueError(f"the header {wrong[0]!r} must be one line of ASCII, with no space in its name")
        return self


class Stub(RequestPattern):
    reply: StubReply | None = Field(default=None, exclude_if=is_none)
    replies: list[StubReply] = Field(default_factory=list, exclude_if=is_empty, description="The last one repeats.")

    @model_validator(mode="after")
    def _has_a_reply(self) -> Self:
        if bool(self.reply) == bool(self.replies):
            raise ValueError("a stub needs `reply`, or else `replies` for several in order")
        return self


class ExpectedRequest(RequestPattern):
    count: int | None = Field(default=None, ge=0, exclude_if=is_none, description="By default at least one.")

    def unmet_by(self, requests: Sequence[UpstreamRequest]) -> tuple[str, str] | None:
        """What was expected and what was sent, if they differ."""
        found = sum(self.matches(each.method, each.url, each.body) for each in requests)
        if found == self.count or (found and self.count is None):
            return None
        wanted = {None: "a request", 0: "no request", 1: "one request"}.get(self.count, f"{self.count} requests")
        sent = [f"{each.label} {each.body if self.body else ''}".strip() for each in requests]
        return f"{wanted} {self.label}", "; ".join(sent) or "no request"


class StubFile(Document):
    stubs: list[Stub]


class Upstream(Document):
    """`sandbox.upstream`: where successful replies come from. Paths are relative to the spec."""

    stubs: list[Stub] | str = Field(default="", exclude_if=is_empty, description="The stubs, or a file with `stubs`.")
    recording: str = Field(default="", exclude_if=is_empty, description="A HAR file to replay.")
    openapi: str = Field(default="", exclude_if=is_empty, description="An OpenAPI 3 file.")
    record: str = Field(default="", exclude_if=is_empty, description="Use the real API, and write this HAR file.")
    origins: list[str] = Field(
        default_factory=list,
        exclude_if=is_empty,
        description="Such as http://localhost:8080, for a port that only the server's code names.",
    )


def fields_of(body: str) -> Any:
    """The data in a body of JSON, or of a form. None for any other."""
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return dict(parse_qsl(body, keep_blank_values=True)) if re.fullmatch(r"[\w%.\[\]-]+=\S*", body) else None


def _has_fields(data: Any, fields: Any) -> bool:
    if isinstance(fields, dict):
        return isinstance(data, dict) and all(key in data and _has_fields(data[key], fields[key]) for key in fields)
    return bool(data == fields) and isinstance(data, bool) == isinstance(fields, bool)


def _fits(text: str, pattern: str) -> bool:
    first, *rest = pattern.split("*")
    if not rest:
        return text == pattern
    position = len(first)
    for part in rest[:-1]:
        if (position := text.find(part, position)) < 0:
            return False
        position += len(part)
    return text.startswith(first) and text[position:].endswith(rest[-1])
