"""Users' data as a document, with messages that name the file, the key and the cause."""

import copy
import json
import warnings
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.unknown_keys import misspelt_keys, unknown_keys
from ghostlab_formats.text.spelling import KeyPath, key_text, nearest

ModelT = TypeVar("ModelT", bound=BaseModel)

_PROBLEMS_SHOWN = 5
_EXPECTED = {
    "string_type": "text",
    "list_type": "a list",
    "tuple_type": "a list",
    **dict.fromkeys(("dict_type", "model_type", "model_attributes_type"), "a mapping of keys to values"),
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "a whole number"),
    **dict.fromkeys(("float_type", "float_parsing"), "a number, such as 0.9"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "true or false"),
}


class InputWarning(UserWarning):
    """Something in a user's file is probably a slip, though the file can be used."""


def parse_document(data: Any, model: type[ModelT], source: object) -> ModelT:
    """Validates the data and its keys. `source` names it in messages. Raises UsageError."""
    try:
        document = model.model_validate(data)
    except ValidationError as error:
        document = _parse_forgivingly(data, model, source, error)
    unknown = list(unknown_keys(data, document))
    if errors := [key.message for key in unknown if key.is_error]:
        raise UsageError(_listed(source, errors))
    for key in unknown:
        warnings.warn(f"{source}: {key.message}", InputWarning, stacklevel=2)
    return document


def as_written(value: Any) -> str:
    """A value as text, with a number spelt as in its file."""
    if isinstance(value, str):
        return value
    return getattr(value, "text", None) or json.dumps(value, ensure_ascii=False, default=str)


def _parse_forgivingly(data: Any, model: type[ModelT], source: object, error: ValidationError) -> ModelT:
    problems, repaired = error.errors(), copy.deepcopy(data)
    while sum(_repair(repaired, problem) for problem in problems):
        try:
            return model.model_validate(repaired)
        except ValidationError as remaining:
            problems = remaining.errors()
    # A check of the whole document often fails only because a key was misspelt.
    slips = misspelt_keys(data, model) if isinstance(data, dict) and not problems[0]["loc"] else ()
    raise UsageError("\n".join([_message(source, repaired, problems), *slips])) from None


def _repair(data: Any, problem: ErrorDetails) -> bool:
    """Mends what has only one meaning: a key left blank is absent, and a number where text belongs is that text."""
    path, parent, value = _locate(data, problem["loc"])
    if not path or problem["type"] == "missing":
        return False
    # An unknown key is reported later, with the right one.
    if (value is None or problem["type"] == "extra_forbidden") and isinstance(parent, dict):
        del parent[path[-1]]
        return True
    if problem["type"] == "string_type" and isinstance(value, int | float):
        parent[path[-1]] = as_written(value)
        return True
    return False


def _locate(data: Any, location: KeyPath) -> tuple[KeyPath, Any, Any]:
    """The path, parent and value that an error points at, leaving out pydantic's labels for union members."""
    path: KeyPath = ()
    parent = None
    for step in location:
        in_list = isinstance(data, list) and isinstance(step, int) and step < len(data)
        if in_list or (isinstance(data, dict) and step in data):
            path, parent, data = (*path, step), data, data[step]
    return path, parent, data


def _message(source: object, data: Any, problems: list[ErrorDetails]) -> str:
    return _listed(source, list(described(data, problems).values()))


def described(data: Any, problems: list[ErrorDetails]) -> dict[KeyPath, str]:
    """A sentence for each key that is wrong."""
    causes: dict[KeyPath, list[ErrorDetails]] = {}
    for problem in problems:
        path = _locate(data, problem["loc"])[0]
        causes.setdefault((*path, problem["loc"][-1]) if problem["type"] == "missing" else path, []).append(problem)
    # A union fails once for each member. The member that got furthest is the one that the user meant.
    outer = {path[:length] for path in causes for length in range(len(path))}
    return {path: _describe(path, causes[path]) for path in causes if path not in outer}


def _listed(source: object, problems: list[str]) -> str:
    lines = [f"{source}: {problem}" for problem in problems[:_PROBLEMS_SHOWN]]
    if len(problems) > _PROBLEMS_SHOWN:
        lines.append(f"... and {len(problems) - _PROBLEMS_SHOWN} more.")
    return "\n".join(lines)


def _describe(path: KeyPath, problems: list[ErrorDetails]) -> str:
    problem, key = problems[0], f"'{key_text(path)}'" if path else "the content"
    if problem["type"] == "missing":
        near = nearest(str(path[-1]), problem["input"]) if isinstance(problem["input"], dict) else None
        return f"{key} is missing. " + (f"Is '{near}' a misspelling of it?" if near else "Give it a value.")
    if problem["type"] in _EXPECTED:
        expected = dict.fromkeys(_EXPECTED[each["type"]] for each in problems if each["type"] in _EXPECTED)
        return f"{key} must be {' or '.join(expected)}, not {_shown(problem['input'])}."
    if problem["type"] == "string_too_long":
        return f"{key} has {len(problem['input']):,} characters, and the limit is {problem['ctx']['max_length']:,}."
    if problem["type"] == "string_too_short" and not problem["input"].strip():
        return f"{key} is empty. Give it a value."
    cause = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if cause.startswith("Input should"):
        return f"{key} must{cause.removeprefix('Input should')}, not {_shown(problem['input'])}."
    return (f"{key}: {cause}" if path else cause) + ("" if cause.endswith("?") else ".")


def _shown(value: Any) -> str:
    if isinstance(value, dict | list):
        return "a list" if isinstance(value, list) else "a mapping"
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= 40 else "a long text"
