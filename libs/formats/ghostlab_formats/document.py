"""The base of every document, and the conventions that all files share."""

import hashlib
import json
import operator
import re
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic_core import PydanticSerializationError, from_json, to_json, to_jsonable_python

JsonObject = dict[str, Any]

_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))
_SPOILT_KEY = "\ufffd".encode() * 3
"""What pydantic may write for half of a surrogate pair in a key, where it does not raise."""


class Document(BaseModel):
    # Validators are built on first use, so that a command pays only for the documents that it touches.
    model_config = ConfigDict(defer_build=True, validate_by_name=True, serialize_by_alias=True)

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        """Pydantic asks each factory for its signature, and that of `list` has to be parsed from text every time."""
        for field in cls.__pydantic_fields__.values():
            if field.default_factory is list:
                field.default_factory = lambda: []  # noqa: PIE807

    def model_dump(self, **options: Any) -> JsonObject:
        try:
            return super().model_dump(**options)
        except UnicodeEncodeError:  # A key holds half of a surrogate pair.
            options["mode"] = "python"
            data: JsonObject = json.loads(json_bytes(super().model_dump(**options)))
            return data

    def to_data(self) -> JsonObject:
        return self.model_dump(mode="json")

    def to_json(self) -> str:
        return json_text(self)

    def extra_keys(self) -> Collection[str]:
        """The keys that it takes beside its fields."""
        return ()


is_none = partial(operator.is_, None)
"""For `Field(exclude_if=is_none)`: a key that is left out of the file when it has no value."""


def json_text(value: Any) -> str:
    """The content of a JSON file."""
    return json_bytes(value, indent=2).decode() + "\n"


def json_bytes(value: Any, indent: int | None = None) -> bytes:
    """A document or JSON data. Only the standard library writes half of a surrogate pair, and it is far slower."""
    with suppress(PydanticSerializationError):
        if _SPOILT_KEY not in (written := to_json(value, indent=indent)):
            return written
    return utf8(json.dumps(value, indent=indent, ensure_ascii=False, default=_plain))


def json_data(payload: bytes) -> Any:
    """Only the standard library reads half of a surrogate pair, or what is nested very deeply."""
    try:
        return from_json(payload)
    except ValueError:
        return json.loads(payload)


def _plain(value: Any) -> Any:
    return value.model_dump() if isinstance(value, Document) else to_jsonable_python(value)


def canonical(value: Any) -> str:
    return _CANONICAL.encode(value)


def fingerprint(value: Any) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def slug(text: str, empty: str = "x") -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-") or empty


def now_iso() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def folder_timestamp() -> str:
    """The time as it starts a run folder's name, so that the latest folder sorts last."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H%M%S.%fZ")


def utf8(text: str) -> bytes:
    """Servers can send half of a surrogate pair, which UTF-8 cannot hold. It is kept as its JSON escape."""
    return text.encode(errors="backslashreplace")


def well_formed(text: str) -> str:
    return text if text.isascii() else utf8(text).decode()
