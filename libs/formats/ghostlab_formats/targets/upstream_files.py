"""The files that successful replies of an upstream come from: a recording (HAR 1.2), and an OpenAPI description."""

import base64
import warnings
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from ghostlab_formats.document import Document, JsonObject, is_none, utf8
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.loose_json import as_object, list_at, object_at, text_at
from ghostlab_formats.parsing.reader import InputWarning, read_data, read_document
from ghostlab_formats.targets.upstream import Stub
from ghostlab_formats.text.wording import count

RECORDED_PARTS = "upstream"
"""In a run's folder, with a HAR file from each sandbox that recorded."""


class _HarPart(Document):
    """Other programs write more than a replay needs."""

    model_config = ConfigDict(extra="allow", alias_generator=to_camel)


class HarHeader(_HarPart):
    name: str
    value: str


class HarBody(_HarPart):
    mime_type: str = ""
    text: str = ""
    encoding: Literal["base64", ""] | None = Field(default=None, exclude_if=is_none)

    @model_validator(mode="after")
    def _can_be_decoded(self) -> Self:
        self.as_bytes()
        return self

    @property
    def was_left_out(self) -> bool:
        """Browsers may save a body's size without the body."""
        size = (self.model_extra or {}).get("size")
        return "text" not in self.model_fields_set and isinstance(size, int) and size > 0

    def as_bytes(self) -> bytes:
        return base64.b64decode(self.text) if self.encoding else utf8(self.text)


class HarRequest(_HarPart):
    method: str
    url: str
    post_data: HarBody | None = Field(default=None, exclude_if=is_none)


class HarResponse(_HarPart):
    status: int
    headers: list[HarHeader] = Field(default_factory=list)
    content: HarBody = Field(default_factory=HarBody)


class HarEntry(_HarPart):
    started_date_time: str = ""
    request: HarRequest
    response: HarResponse


class HarLog(_HarPart):
    version: str = "1.2"
    creator: JsonObject = Field(default_factory=lambda: {"name": "ghostlab", "version": "1"})
    entries: list[HarEntry]


class Har(_HarPart):
    log: HarLog


class UpstreamReplies(Document):
    """What the files of `sandbox.upstream` hold, as the client sends it."""

    stubs: list[Stub] = Field(default_factory=list)
    recording: list[HarEntry] = Field(default_factory=list)
    openapi: JsonObject | None = None


def read_recording(path: Path) -> list[HarEntry]:
    """A reply whose body was not saved is left out. Played as an empty one, it would get the server blamed."""
    if not (entries := read_document(path, Har).log.entries):
        raise UsageError(f"{path}: it holds no request. Record it again with --record.")
    whole = [each for each in entries if each.request.method == "HEAD" or not each.response.content.was_left_out]
    fix = "Export it with content, or record it with --record."
    if not whole:
        raise UsageError(f"{path}: it holds none of the replies' bodies. {fix}")
    if lost := len(entries) - len(whole):
        warnings.warn(
            f"{path}: it lacks the reply's body for {count(lost, 'request')}. {fix}", InputWarning, stacklevel=2
        )
    return whole


def read_openapi(path: Path) -> JsonObject:
    data = read_data(path)
    if not isinstance(data, dict) or not str(data.get("openapi", "")).startswith("3."):
        advice = "Convert it from Swagger 2." if "swagger" in str(data)[:2000] else "It must have `openapi: 3.x`."
        raise UsageError(f"{path}: this is not an OpenAPI 3 file. {advice}")
    if not (isinstance(data.get("paths"), dict) and data["paths"]):
        raise UsageError(f"{path}: it has no `paths`, so no request could be answered from it.")
    if reference := outside_reference(data):
        raise UsageError(f"{path}: it refers to {reference}, and only this file is read. Bundle them into one.")
    return data


def outside_reference(data: Any) -> str | None:
    """The first `$ref` to another file or to a URL."""
    unopened = [data]
    while unopened:
        node = unopened.pop()
        if isinstance(node, dict) and isinstance(found := node.get("$ref"), str) and not found.startswith("#"):
            return found
        unopened += node.values() if isinstance(node, dict) else node if isinstance(node, list) else []
    return None


def server_urls(description: JsonObject) -> list[str]:
    """Those of an OpenAPI description, with the defaults of their variables."""
    urls = []
    for server in list_at(description, "servers"):
        url = text_at(server, "url")
        for name, variable in object_at(server, "variables").items():
            url = url.replace(f"{{{name}}}", str(as_object(variable).get("default", "")))
        urls.append(url)
    return urls
