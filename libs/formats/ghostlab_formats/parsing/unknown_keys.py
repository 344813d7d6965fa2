"""The keys of a file that nothing reads. Any could be a check, a limit or an address that its author relies on."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple, get_args

from pydantic import AliasChoices, BaseModel

from ghostlab_formats.document import Document
from ghostlab_formats.text.spelling import KeyPath, key_text, nearest

Strictness = Literal["closed", "shared", "foreign"]
"""Which unknown keys are errors: all but notes; those that look meant for us; or none."""

# By class. A section that is not listed has the rule of what holds it, and a file that is not listed is foreign.
_RULES: dict[str, Strictness] = {
    **dict.fromkeys(("Agent", "Manifest", "Plan", "Runner", "Scenario", "Scorer", "Signals", "Target"), "closed"),
    **dict.fromkeys(("Persona", "Policy", "Questionnaire", "SelfReportSchema", "Strategy", "TaskSettings"), "shared"),
    **dict.fromkeys(("Spec", "Tokens"), "closed"),
}
# Ghostlab keeps any key at the top of a spec and in `startup`.
_SHARED_AT_THE_TOP = ("Spec", "Startup")

_MARKS = ("x-", "x_", "_", "$", "//", "#")
_NOTE_WORDS = {
    *("author", "category", "comment", "created", "date", "description", "difficulty", "doc", "id", "issue", "label"),
    *("license", "maintainer", "meta", "metadata", "name", "note", "owner", "priority", "reason", "reviewed"),
    *("reviewer", "summary", "tag", "team", "ticket", "title", "todo", "updated", "version", "at", "by", "last"),
    *("explanation", "info", "rationale", "remark"),
}
_CHECKS = ("assert", "expected_outcome", "expect", "gates")
# For a word in an unknown key, the keys that do that job.
_MEANINGS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("contain", "include", "say", "equal", "matche", "regex"), ("assert", "must_include")),
    **dict.fromkeys(("assert", "assertion", "check", "expect", "expected", "expectation", "must", "should"), _CHECKS),
    **dict.fromkeys(("state", "skip", "enabled", "disabled", "rejected", "approved"), ("status",)),
    **dict.fromkeys(("arg", "param", "parameter", "input"), ("arguments", "command", "extra_args")),
    **dict.fromkeys(("url", "uri", "endpoint"), ("url",)),
    **dict.fromkeys(("max", "min", "limit", "budget"), ()),
    "timeout": ("timeout_seconds", "timeout", "timeout_sec"),
    "threshold": ("min_pass_rate", "pass_threshold"),
    "error": ("graceful_error",),
    "environment": ("env",),
}
_NEGATIONS = {"not", "no", "never"}
_SET_ELSEWHERE = {
    r"(max|limit)_.*(cost|usd)|(cost_)?budget|cost_limit": "Limit the cost with the flag --max-cost.",
    r"max_tokens|token_(limit|budget)": "Limit the tokens with the flag --max-tokens.",
    r".*(base_url|api_base)": "A model's address comes from the variable OPENAI_BASE_URL or ANTHROPIC_BASE_URL.",
}


class UnknownKey(NamedTuple):
    message: str
    is_error: bool


@dataclass(frozen=True)
class _Section:
    data: dict[str, Any]
    model: type[BaseModel]
    known: list[str]
    path: KeyPath
    outer: "_Section | None"

    @property
    def unused(self) -> list[str]:
        return [key for key in self.known if key not in self.data]


def unknown_keys(
    data: Any, parsed: Any, rule: Strictness = "foreign", path: KeyPath = (), outer: _Section | None = None
) -> Iterator[UnknownKey]:
    """Walks the data as it was written beside the document that it became."""
    if isinstance(data, list) and isinstance(parsed, list):
        for index, (item, parsed_item) in enumerate(zip(data, parsed, strict=False)):
            yield from unknown_keys(item, parsed_item, rule, (*path, index), outer)
    elif isinstance(data, dict) and isinstance(parsed, dict):
        for key in data.keys() & parsed.keys():
            yield from unknown_keys(data[key], parsed[key], rule, (*path, key), outer)
    elif isinstance(data, dict) and isinstance(parsed, BaseModel):
        model = type(parsed)
        is_closed = model.model_config.get("extra") == "forbid"
        rule, fields = "closed" if is_closed else _RULES.get(model.__name__, rule), _fields_by_key(model)
        extra = parsed.extra_keys() if isinstance(parsed, Document) else ()
        section = _Section(data, model, [*_keys_of(model), *extra], path, outer)
        for key, value in data.items():
            if key not in fields:
                yield from _judged(key, section, "shared" if model.__name__ in _SHARED_AT_THE_TOP else rule)
            elif isinstance(value, dict | list):
                yield from unknown_keys(value, getattr(parsed, fields[key]), rule, (*path, key), section)


def misspelt_keys(data: dict[str, Any], model: type[BaseModel]) -> list[str]:
    """At the top of data that did not become a document."""
    section = _Section(data, model, list(_keys_of(model)), (), None)
    return [
        unknown.message
        for key in data
        if key not in _fields_by_key(model)
        for unknown in _judged(key, section, "shared")
    ]


def _judged(key: str, section: _Section, rule: Strictness) -> Iterator[UnknownKey]:
    words = _words(key)
    is_known = key in section.known or key in section.model.model_computed_fields
    if is_known or key.startswith(_MARKS) or (words and _NOTE_WORDS.issuperset(words)):
        return
    name = key_text((*section.path, key))
    near = nearest(key, section.unused)
    if rule == "foreign":
        if near:
            yield UnknownKey(f"'{name}' is not a known key and is ignored. Did you mean '{near}'?", is_error=False)
    elif rule == "closed" or near or key in _inner_keys(section.model) or _MEANINGS.keys() & words:
        advice = _advice(key, near, section)
        yield UnknownKey(f"'{name}' is not a known key. {advice} To keep it as a note, write 'x-{key}'.", is_error=True)


def _advice(key: str, near: str | None, section: _Section) -> str:
    outer = section.outer
    beside = (
        {known: (*outer.path, *path) for known, path in _places(outer.model).items() if len(path) < 2} if outer else {}
    )
    places = beside | {known: (*section.path, *path) for known, path in _places(section.model).items()}
    for pattern, advice in _SET_ELSEWHERE.items():
        if re.fullmatch(pattern, key):
            return advice
    if key in _inner_keys(section.model) or (key in places and not near):
        return f"It belongs under '{key_text(places[key])}'." if places[key] else "It belongs at the top."
    words = _words(key)
    meanings = [meant for word in words for meant in _MEANINGS.get(word, ()) if meant in places]
    meanings = [
        "must_not_include" if meant == "must_include" and _NEGATIONS & set(words) else meant for meant in meanings
    ]
    own = [meant for meant in meanings if meant in section.unused]
    if own and (len(words) == 1 or not near):
        return f"Did you mean '{own[0]}'?"
    if near:
        return f"Did you mean '{near}'?"
    if meanings:
        return f"Did you mean '{key_text((*places[meanings[0]], meanings[0]))}'?"
    if loosely := nearest(key, section.unused, likeness=0.6):
        return f"Did you mean '{loosely}'?"
    return f"The keys here are {', '.join(section.known)}."


def _words(key: str) -> list[str]:
    """In the singular, whether the key is in snake, kebab or camel case."""
    return [word.lower().removesuffix("s") for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z]+", key)]


@cache
def _inner_keys(model: type[BaseModel]) -> frozenset[str]:
    """What a user may have indented too little."""
    return frozenset(key for key, path in _places(model).items() if path)


@cache
def _places(model: type[BaseModel]) -> dict[str, KeyPath]:
    """Each key of the model and of the sections two levels into it, with the shortest path to its section."""
    places: dict[str, KeyPath] = {}
    level: list[tuple[KeyPath, type[BaseModel]]] = [((), model)]
    for _ in range(3):
        places = {key: path for path, each in reversed(level) for key in _keys_of(each)} | places
        level = [
            ((*path, field.alias or name), inner)
            for path, each in level
            for name, field in each.model_fields.items()
            for inner in _models_in(field.annotation)
        ]
    return places


def _models_in(annotation: Any) -> list[type[BaseModel]]:
    if inner := get_args(annotation):
        return [model for each in inner for model in _models_in(each)]
    return [annotation] if isinstance(annotation, type) and issubclass(annotation, BaseModel) else []


@cache
def _keys_of(model: type[BaseModel]) -> tuple[str, ...]:
    """Each in its usual spelling."""
    return tuple(field.alias or name for name, field in model.model_fields.items())


@cache
def _fields_by_key(model: type[BaseModel]) -> dict[str, str]:
    fields = {}
    for name, field in model.model_fields.items():
        alias = field.validation_alias
        for key in [*(alias.choices if isinstance(alias, AliasChoices) else [alias]), name]:
            if isinstance(key, str):
                fields[key] = name
    return fields
