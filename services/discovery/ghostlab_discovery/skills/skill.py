"""One skill, taken apart for the checks."""

import math
import posixpath
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ghostlab_formats.checks.findings import Finding, Kind
from ghostlab_formats.document import JsonObject, utf8
from ghostlab_formats.parsing.yaml_data import YamlError, load_yaml
from ghostlab_formats.targets.skill_folder import FRONT_MATTER, SkillFolder

BYTE_ORDER_MARK = "\ufeff"
CODE_SPAN = re.compile(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)")

_BYTES_PER_TOKEN = 4
_FENCE = re.compile(r"[\s>]*(`{3,}(?=[^`]*$)|~{3,})\s*(\S*)")


class Line(NamedTuple):
    number: int
    text: str
    fence: str | None
    """The language of the code block that it is in, which may be blank."""


class Skill:
    def __init__(self, folder: SkillFolder, nearby: list[str]) -> None:
        self.folder = folder
        self.nearby = nearby
        self.texts = {path: text.removeprefix(BYTE_ORDER_MARK) for path, text in folder.texts.items()}
        self.text = self.texts.get(folder.main, "")
        self.front = FRONT_MATTER.match(self.text)
        self.header: JsonObject = {}
        self.yaml_error = ""
        if self.front:
            self._read_header("\n" * line_at(self.text, self.front.start(1) - 1) + self.front[1])

    @property
    def name(self) -> str:
        return self._text_of("name")

    @property
    def description(self) -> str:
        return self._text_of("description")

    def finding(self, kind: Kind, message: str, line: int = 1, file: str = "", **details: Any) -> Finding:
        file = file or self.folder.main
        where = {"file": posixpath.normpath(posixpath.join(self.folder.path, file)), "line": line}
        return kind.at(f"skill:{self.folder.label}#{file}", f"Line {line}: {message}", **where, **details)

    def line_of(self, key: str) -> int:
        found = re.search(rf"""(?m)^["']?{re.escape(key)}["']?[ \t]*:""", self.front[0] if self.front else "")
        return line_at(self.text, found.start()) if found else 1

    def _text_of(self, key: str) -> str:
        value = self.header.get(key)
        return "" if value is None or isinstance(value, list | dict) else str(value).strip()

    def _read_header(self, source: str) -> None:
        try:
            header = load_yaml(source)
        except YamlError as error:
            # The other checks go on with what a lenient host would read.
            self.yaml_error, header = str(error), dict(re.findall(r"(?m)^(name|description):[ \t]*(.*)$", source))
        self.header = header if isinstance(header, dict) else {}


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def estimated_tokens(text: str) -> int:
    return math.ceil(len(utf8(text)) / _BYTES_PER_TOKEN)


def markdown_lines(text: str) -> Iterator[Line]:
    """Authors nest code blocks with marks of the same length, so a mark with a language always opens one."""
    fences: list[tuple[str, str]] = []
    for number, line in enumerate(text.split("\n"), start=1):
        if not (mark := _FENCE.match(line)):
            yield Line(number, line, fences[0][1] if fences else None)
        elif fences and not mark[2] and mark[1].startswith(fences[-1][0]):
            fences.pop()
        elif not fences or (mark[2] and mark[1] == fences[-1][0]):
            fences.append((mark[1], mark[2].lower()))
