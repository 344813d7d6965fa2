"""A `server.json` or a manifest as it was read, and findings that point into it."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from ghostlab_formats.checks.findings import Finding, Kind, Severity
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.loose_json import list_at, text_at
from ghostlab_formats.parsing.reader import parse_data, read_text
from ghostlab_formats.parsing.validation import described
from ghostlab_formats.text.spelling import KeyPath, key_text, nearest

LARGEST_FILE = 4 * 2**20

_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*+"|[][{},\n]')


class Shape(BaseModel):
    """A part of a format, as its makers' tools check it: nothing is converted or mended."""

    model_config = ConfigDict(defer_build=True, strict=True, extra="forbid")


def matching(pattern: str, otherwise: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.DOTALL):
            raise ValueError(otherwise)
        return text

    return AfterValidator(check)


@dataclass(frozen=True)
class PublishedFile:
    path: Path
    data: JsonObject
    text: str
    has_bom: bool
    bundle: Path | None = None
    """The archive that it was unpacked from."""

    @classmethod
    def read(cls, path: Path, bundle: Path | None = None) -> Self:
        try:
            text = read_text(path, max_bytes=LARGEST_FILE)
            data = parse_data(text, path)
        except UsageError as error:
            raise UsageError(str(error).replace(str(path), _label(path, bundle))) from None
        if not isinstance(data, dict):
            raise UsageError(f"{_label(path, bundle)}: the content must be a mapping of keys to values.")
        return cls(path, data, text, path.read_bytes().startswith(b"\xef\xbb\xbf"), bundle)

    @property
    def shown(self) -> str:
        """The file that the user named, as their repository has it."""
        return _relative(self.bundle or self.path)

    @property
    def tool_names(self) -> list[str]:
        names = (tool if isinstance(tool, str) else text_at(tool, "name") for tool in list_at(self.data, "tools"))
        return list(filter(None, names))

    def refusal(self, problem: str) -> UsageError:
        return UsageError(f"{_label(self.path, self.bundle)}: {problem}")

    def finding(self, kind: Kind, keys: KeyPath, message: str, **details: Any) -> Finding:
        lines = (self._lines.get(keys[:length]) for length in range(len(keys), 0, -1))
        line = 1 if self.bundle else next(filter(None, lines), 1)
        pointer = "".join(f"/{str(key).replace('~', '~0').replace('/', '~1')}" for key in keys)
        place = f"file:{self.path.name}#{key_text(keys)}".removesuffix("#")
        return kind.at(place, message, pointer=pointer, file=self.shown, line=line, **details)

    def syntax_findings(self, kind: Kind) -> Iterator[Finding]:
        """The lab reads more than the tools that publish it do."""
        if self.has_bom:
            fix = "Save it as UTF-8 without a BOM."
            yield self.finding(kind, (), "It starts with a byte order mark.", fix=fix, keyword="bom")
        try:
            json.loads(self.text)
        except json.JSONDecodeError as error:
            message, fix = f"It is not plain JSON, at line {error.lineno}.", "Remove comments and trailing commas."
            yield self.finding(kind, (), message, fix=fix, keyword="syntax")

    def shape_findings(
        self, kind: Kind, shape: type[Shape], data: JsonObject, if_unknown: str, severity: Severity
    ) -> Iterator[Finding]:
        """The last two say what comes of a key that the format does not have."""
        try:
            shape.model_validate(data)
        except ValidationError as error:
            unknown = [each for each in error.errors() if each["type"] == "extra_forbidden"]
            for keys, message in described(data, [each for each in error.errors() if each not in unknown]).items():
                yield self.finding(kind, keys, message)
            schema = shape.model_json_schema()
            known = {key for part in (schema, *schema["$defs"].values()) for key in part.get("properties", ())}
            for keys in (each["loc"] for each in unknown):
                near = nearest(str(keys[-1]), known - {keys[-1]}, 0.85)
                message = f"'{key_text(keys)}' is not a key of the format. {if_unknown}"
                fix = f"Did you mean '{near}'?" if near else "Remove it, or move it under `_meta`."
                yield self.finding(kind, keys, message, severity=severity, fix=fix)

    @cached_property
    def _lines(self) -> dict[KeyPath, int]:
        lines: dict[KeyPath, int] = {}
        keys: list[str | int | None] = []
        line = 1
        for token in _TOKEN.findall(self.text):
            if token == "\n":
                line += 1
            elif token in "{[":
                keys.append(0 if token == "[" else None)
            elif keys and token in "}]":
                keys.pop()
            elif keys and token == ",":
                keys[-1] = keys[-1] + 1 if isinstance(keys[-1], int) else None
            elif keys and keys[-1] is None:
                keys[-1] = token[1:-1]
            if token[0] in '{"':
                lines.setdefault(tuple(key for key in keys if key is not None), line)
        return lines


def _relative(path: Path) -> str:
    is_here = path.absolute().is_relative_to(Path.cwd())
    return PurePath(os.path.relpath(path) if is_here else path).as_posix()


def _label(path: Path, bundle: Path | None) -> str:
    return f"{_relative(bundle)}, {path.name}" if bundle else _relative(path)
