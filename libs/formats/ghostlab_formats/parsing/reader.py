"""The one reader of users' files. Whatever is wrong with one raises a UsageError that names the file and the fix."""

import json
import os
import re
import tomllib
from collections import Counter
from functools import cache, partial
from pathlib import Path
from typing import Any, NoReturn

from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.nesting import is_deeper_than
from ghostlab_formats.parsing.validation import InputWarning, ModelT, parse_document
from ghostlab_formats.parsing.yaml_data import MAX_DEPTH, NO_BREAK_SPACE, TOO_DEEP, YamlError, load_yaml
from ghostlab_formats.parsing.yaml_writer import yaml_text
from ghostlab_formats.text.spelling import nearest

__all__ = [
    "InputWarning",
    "nearest",
    "parse_data",
    "parse_document",
    "read_data",
    "read_document",
    "read_text",
    "yaml_text",
]

MAX_BYTES = 32 * 2**20
_FIRST_READ = 2**16

_STRING = r'("(?:[^"\\\n]++|\\.)*+"?)'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)")
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*+[}\]])")


def read_document(path: Path | str, model: type[ModelT], *, max_bytes: int = MAX_BYTES) -> ModelT:
    return parse_document(read_data(path, max_bytes=max_bytes), model, path)


def read_data(path: Path | str, *, max_bytes: int = MAX_BYTES, allow_nan: bool = False) -> Any:
    """The JSON data in a JSON, YAML or TOML file. `allow_nan` is for a caller that can do without that one value."""
    return parse_data(read_text(path, max_bytes=max_bytes), path, allow_nan=allow_nan)


def read_text(path: Path | str, *, max_bytes: int = MAX_BYTES) -> str:
    """The text of a UTF-8 file, with no BOM and with `\\n` at the end of each line."""
    try:
        # A job of trials is tens of thousands of small files. A `Path` or a buffer of the limit's size for each
        # would cost more than parsing it.
        with open(path, "rb") as file:  # noqa: PTH123
            content = file.read(_FIRST_READ)
            if len(content) == _FIRST_READ:
                content += file.read(max_bytes)
        if len(content) > max_bytes:
            raise UsageError(f"{path}: it is larger than {max_bytes / 2**20:g} MiB, the limit.")
        return content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except FileNotFoundError:
        raise UsageError(f"{path}: there is no such file. Check the path.") from None
    except IsADirectoryError:
        raise UsageError(f"{path}: this is a folder. Name a file in it.") from None
    except OSError as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path}: this is not UTF-8 text. Save it with the UTF-8 encoding.") from None
    except ValueError:
        raise UsageError(f"{str(path)!r}: this path holds a character that no file's name can. Check it.") from None


def parse_data(text: str, source: Path | str, *, allow_nan: bool = False) -> Any:
    """Parses YAML, JSON or TOML, as the extension of `source` says, or else as the text's first character does."""
    suffix = os.path.splitext(source)[1].lower()  # noqa: PTH122
    is_json = suffix.startswith(".json") or (suffix not in (".yaml", ".yml") and text.lstrip()[:1] in "{[/")
    if "\0" in text:
        raise UsageError(f"{source}: this is not UTF-8 text. Save it with the UTF-8 encoding.")
    if text.lstrip().startswith("```"):
        raise UsageError(f"{source}: it is wrapped in a Markdown code fence. Remove the lines that start with ```.")
    load = _load_toml if suffix == ".toml" else partial(_load_json, allow_nan=allow_nan) if is_json else load_yaml
    try:
        data = load(text) if text.strip() else None
    except json.JSONDecodeError as error:
        cause = f"line {error.lineno}, column {error.colno}: {error.msg}. {_json_hint(error)}"
        raise UsageError(f"{source}: not valid JSON: {cause}") from None
    except YamlError as error:
        raise UsageError(f"{source}: not valid YAML: {error}") from None
    except ValueError as error:
        raise UsageError(f"{source}: {error}") from None
    if data is None:
        raise UsageError(f"{source}: the file is empty.")
    return data


def _load_toml(text: str) -> Any:
    try:
        return _load_json(json.dumps(tomllib.loads(text), default=str), allow_nan=False)
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"not valid TOML: {error}.") from None
    except RecursionError:
        raise ValueError(TOO_DEEP) from None


def _load_json(text: str, allow_nan: bool) -> Any:
    decoder = _decoder(allow_nan)
    try:
        try:
            data = decoder.decode(text)
        except json.JSONDecodeError:
            data = decoder.decode(_TRAILING_COMMA.sub(_blank, _COMMENT.sub(_blank, text)))
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    if text.count("{") + text.count("[") >= MAX_DEPTH and is_deeper_than(data, MAX_DEPTH):
        raise ValueError(TOO_DEEP)
    return data


@cache
def _decoder(allow_nan: bool) -> json.JSONDecoder:
    constant = None if allow_nan else _refuse_constant
    return json.JSONDecoder(object_pairs_hook=_without_duplicates, parse_constant=constant)


def _blank(match: re.Match[str]) -> str:
    """Keeps a string, and turns anything else into spaces, so that errors keep their line and column."""
    return match[1] or re.sub(r"[^\n]", " ", match[0])


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data = dict(pairs)
    if len(data) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"the key '{key}' appears twice in one object. Keep one.")
    return data


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value. Write a number or null.")


def _json_hint(error: json.JSONDecodeError) -> str:
    found = error.doc[error.pos : error.pos + 1]
    if not found:
        return "The file ends too early."
    if "escape" in error.msg:
        return "Write each backslash twice."
    if found in "'“”‘’":
        return 'Use straight double quotes (").'
    if found.isspace() and not found.isascii():
        return NO_BREAK_SPACE
    return "Look for a missing comma, quote or bracket just before."
