"""Users' data as a document, with messages that name the file, the key and the cause."""

import copy
import difflib
import json
import warnings
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from types import UnionType
from typing import Any, TypeVar, get_args

from pydantic import AliasChoices, BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ghostlab_formats.document import Criteria, Document
from ghostlab_formats.errors import UsageError

ModelT = TypeVar("ModelT", bound=BaseModel)
KeyPath = tuple[str | int, ...]

_PROBLEMS_SHOWN = 5
_SYNONYMS = {
    **dict.fromkeys(("args", "params", "parameters", "input", "inputs"), "arguments"),
    **dict.fromkeys(("error", "is_error", "isError"), "graceful_error"),
}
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
    """Validates the data, and warns of misspelt keys. `source` names it in messages. Raises UsageError."""
    try:
        document = model.model_validate(data)
    except ValidationError as error:
        document = _parse_forgivingly(copy.deepcopy(data), model, source, error)
    for slip in _misspelt_keys(data, document, ()):
        warnings.warn(f"{source}: {slip}", InputWarning, stacklevel=2)
    return document


def nearest(word: str, known: Iterable[str], likeness: float = 0.75) -> str | None:
    """The known word that this one is probably a misspelling of."""
    by_letters = {_letters(candidate): candidate for candidate in known}
    matches = difflib.get_close_matches(_letters(word), by_letters, n=1, cutoff=likeness)
    return by_letters[matches[0]] if matches else None


def as_written(value: Any) -> str:
    """A value as text, with a number spelt as in its file."""
    if isinstance(value, str):
        return value
    return getattr(value, "text", None) or json.dumps(value, ensure_ascii=False, default=str)


def _letters(word: str) -> str:
    return word.lower().replace("_", "").replace("-", "")


def _parse_forgivingly(data: Any, model: type[ModelT], source: object, error: ValidationError) -> ModelT:
    problems = error.errors()
    while sum(_repair(data, problem) for problem in problems):
        try:
            return model.model_validate(data)
        except ValidationError as remaining:
            problems = remaining.errors()
    # A check of the whole document often fails only because a key was misspelt.
    slips = _slips(data, model, ()) if isinstance(data, dict) and not problems[0]["loc"] else ()
    raise UsageError("\n".join([_message(source, data, problems), *slips])) from None


def _repair(data: Any, problem: ErrorDetails) -> bool:
    """Mends what has only one meaning: a key left blank is absent, and a number where text belongs is that text."""
    path, parent, value = _locate(data, problem["loc"])
    if not path or problem["type"] == "missing":
        return False
    if value is None and isinstance(parent, dict):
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
    causes: dict[KeyPath, list[ErrorDetails]] = {}
    for problem in problems:
        path = _locate(data, problem["loc"])[0]
        causes.setdefault((*path, problem["loc"][-1]) if problem["type"] == "missing" else path, []).append(problem)
    # A union fails once for each member. The member that got furthest is the one that the user meant.
    outer = {path[:length] for path in causes for length in range(len(path))}
    paths = [path for path in causes if path not in outer]
    lines = [f"{source}: {_describe(path, causes[path])}" for path in paths[:_PROBLEMS_SHOWN]]
    if len(paths) > _PROBLEMS_SHOWN:
        lines.append(f"... and {len(paths) - _PROBLEMS_SHOWN} more.")
    return "\n".join(lines)


def _describe(path: KeyPath, problems: list[ErrorDetails]) -> str:
    problem, key = problems[0], f"'{_key_text(path)}'" if path else "the content"
    if problem["type"] == "missing":
        near = nearest(str(path[-1]), problem["input"]) if isinstance(problem["input"], dict) else None
        return f"{key} is missing. " + (f"Is '{near}' a misspelling of it?" if near else "Give it a value.")
    if problem["type"] in _EXPECTED:
        expected = dict.fromkeys(_EXPECTED[each["type"]] for each in problems if each["type"] in _EXPECTED)
        return f"{key} must be {' or '.join(expected)}, not {_shown(problem['input'])}."
    if problem["type"] == "extra_forbidden":
        return f"{key} is not a known key. Correct or remove it."
    cause = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if cause.startswith("Input should"):
        return f"{key} must{cause.removeprefix('Input should')}, not {_shown(problem['input'])}."
    return (f"{key}: {cause}" if path else cause) + ("" if cause.endswith("?") else ".")


def _shown(value: Any) -> str:
    if isinstance(value, dict | list):
        return "a list" if isinstance(value, list) else "a mapping"
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= 40 else "a long text"


def _key_text(path: KeyPath) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


def _misspelt_keys(data: Any, parsed: Any, path: KeyPath) -> Iterator[str]:
    if isinstance(data, list) and isinstance(parsed, list):
        for index, (item, parsed_item) in enumerate(zip(data, parsed, strict=False)):
            yield from _misspelt_keys(item, parsed_item, (*path, index))
    elif isinstance(data, dict) and isinstance(parsed, dict):
        for key in data.keys() & parsed.keys():
            yield from _misspelt_keys(data[key], parsed[key], (*path, key))
    elif isinstance(data, dict) and isinstance(parsed, BaseModel):
        yield from _slips(data, type(parsed), path, parsed.extra_keys() if isinstance(parsed, Document) else ())
        fields = _fields_by_key(type(parsed))
        for key, value in data.items():
            if key in fields and isinstance(value, dict | list):
                yield from _misspelt_keys(value, getattr(parsed, fields[key]), (*path, key))


def _slips(data: dict[str, Any], model: type[BaseModel], path: KeyPath, extra: Collection[str] = ()) -> Iterator[str]:
    fields = _fields_by_key(model)
    for key in data:
        if key in fields or key in extra or key in model.model_computed_fields:
            continue
        if section := _sections_by_criterion(model).get(key):
            advice = f"It belongs under '{_key_text((*path, *section))}'."
        elif near := nearest(_meaning(key, fields), [known for known in (*fields, *extra) if known not in data]):
            advice = f"Did you mean '{near}'?"
        elif issubclass(model, Criteria) and not key.startswith(("$", "_")):
            advice = f"The keys here are {', '.join(fields)}."
        else:
            continue
        yield f"'{_key_text((*path, key))}' is not a known key and is ignored. {advice}"


def _meaning(key: str, fields: Collection[str]) -> str:
    return _SYNONYMS[key] if _SYNONYMS.get(key) in fields else key


@cache
def _sections_by_criterion(model: type[BaseModel]) -> dict[str, KeyPath]:
    """Where each key of the criteria inside this model goes, for one that was indented too little."""
    sections: dict[str, KeyPath] = {}
    for name, field in model.model_fields.items():
        inner = field.annotation
        optional = [each for each in get_args(inner) if isinstance(each, type) and issubclass(each, Criteria)]
        if isinstance(inner, UnionType) and optional:
            inner = optional[0]
        if isinstance(inner, type) and issubclass(inner, BaseModel):
            sections |= {key: (name, *rest) for key, rest in _sections_by_criterion(inner).items()}
            if issubclass(inner, Criteria):
                sections |= {name: (), **dict.fromkeys(inner.model_fields, (name,))}
    return sections


@cache
def _fields_by_key(model: type[BaseModel]) -> dict[str, str]:
    fields = {}
    for name, field in model.model_fields.items():
        alias = field.validation_alias
        for key in [name, *(alias.choices if isinstance(alias, AliasChoices) else [alias])]:
            if isinstance(key, str):
                fields[key] = name
    return fields
