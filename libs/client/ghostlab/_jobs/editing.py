"""Replaces one top-level section of a user's spec, and leaves every other character as they wrote it."""

import json
import re
import textwrap
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, cast

import yaml

from ghostlab._files import write_atomically
from ghostlab_formats.errors import UsageError
from ghostlab_formats.reader import parse_data, read_text, yaml_text

_BOM = "\ufeff"
_JSON_COMMENT = r"//[^\n]*|/\*.*?\*/"
_JSON_TOKEN = re.compile(rf'"(?:[^"\\]|\\.)*"|{_JSON_COMMENT}|[][{{}},:]|[^][{{}},:\s/]+', re.DOTALL)


def replace_section(path: Path, key: str, value: Any) -> None:
    text = read_text(path)
    wanted = parse_data(text, path) | {key: value}
    edited = _in_json(text, key, value) if _is_json(text) else _in_yaml(text, key, value)
    with suppress(UsageError):
        if parse_data(edited, path) == wanted:
            write_atomically(path.resolve(), saved_like(path, edited))
            return
    raise UsageError(
        f"{path}: '{key}' cannot be rewritten without changing the rest of the file. "
        "Write it as a plain top-level key that no alias refers to."
    )


def _is_json(text: str) -> bool:
    return text.lstrip().startswith(("{", "/"))


def saved_like(path: Path, text: str) -> bytes:
    """Keeps the BOM and the line ends, so that a diff shows only what was edited."""
    original = path.read_bytes()
    bom = _BOM if original.startswith(_BOM.encode()) else ""
    return (bom + text.replace("\n", "\r\n" if b"\r\n" in original else "\n")).encode()


def _in_yaml(text: str, key: str, value: Any) -> str:
    # The reader's own parser, since the pure-Python one refuses some of what it takes.
    tokens = [token for token in yaml.scan(text, yaml.CSafeLoader) if token.end_mark.index > token.start_mark.index]
    entries = cast(yaml.MappingNode, yaml.compose(text, yaml.CSafeLoader)).value
    margin = " " * entries[0][0].start_mark.column
    section = textwrap.indent(yaml_text({key: value}), margin)
    for name, content in entries:
        if name.value == key:
            start = name.start_mark.index - len(margin)
            own = [token for token in tokens if start <= token.start_mark.index < content.end_mark.index]
            end = _end_of_line(text, own[-1].end_mark.index - 1)
            gaps = [text[left.end_mark.index : right.start_mark.index] for left, right in pairwise(own)]
            comments = re.findall(r"#.*", "\n".join([*gaps, text[own[-1].end_mark.index : end]]))
            return text[:start] + "".join(f"{margin}{comment}\n" for comment in comments) + section + text[end:]
    if isinstance(tokens[-1], yaml.DocumentEndToken):
        return text[: tokens[-1].start_mark.index] + section + text[tokens[-1].start_mark.index :]
    return text.removesuffix("\n") + "\n" + section


def _end_of_line(text: str, index: int) -> int:
    return text.find("\n", index) + 1 or len(text)


def _in_json(text: str, key: str, value: Any) -> str:
    rendered = json.dumps(value, indent=2, ensure_ascii=False).replace("\n", "\n  ")
    tokens = _outer_tokens(text)
    for index, (name, colon) in enumerate(pairwise(tokens)):
        if colon[0] == ":" and name[0] == json.dumps(key):
            first = tokens[index + 2]
            last = tokens[index + 3] if first[0] in "[{" else first
            inside = (token[0] for token in _JSON_TOKEN.finditer(text, first.start(), last.end()))
            comments = "".join(f"{token}\n  " for token in inside if token.startswith("/"))
            before = text[: name.start()] + comments + text[name.start() : first.start()]
            return before + rendered + text[last.end() :]
    last = tokens[-1]
    comma = "" if last[0] == "," else ","
    return f"{text[: last.end()]}{comma}\n  {json.dumps(key)}: {rendered}{text[last.end() :]}"


def _outer_tokens(text: str) -> list[re.Match[str]]:
    """The tokens directly inside the root object. Of a nested value, that is its two brackets."""
    tokens, depth = [], 0
    for token in _JSON_TOKEN.finditer(text):
        depth -= token[0] in ("]", "}")
        if depth == 1 and not token[0].startswith("/"):
            tokens.append(token)
        depth += token[0] in ("[", "{")
    return tokens
