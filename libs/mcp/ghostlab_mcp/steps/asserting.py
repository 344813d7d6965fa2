"""Holding a reply against the assertions of its step."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import regex

from ghostlab_formats.checks.finding_kinds.state import ASSERTION_FAILED
from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.jobs.assertions import Assertion
from ghostlab_formats.reports.results import excerpt
from ghostlab_mcp.exchange import Exchange
from ghostlab_mcp.validation import UnusableSchemaError, validator_of, violation

NOTHING = object()
LONGEST_SHOWN = 300

_as_typed = partial(json.dumps, ensure_ascii=False)
_WANTED = {"equals": "to equal", "contains": "to contain", "not_contains": "not to contain"}
_WANTED |= {"matches": "to match", "length": "to have the length", "schema": "to fit the schema"}


class Mismatch(NamedTuple):
    position: int
    expected: str
    got: str

    def finding(self, place: str) -> Finding:
        message = f"Expected {self.expected}, and got {excerpt(self.got, LONGEST_SHOWN)}."
        return ASSERTION_FAILED.at(place, message, expected=self.expected, got=self.got, referenced=self.expected)


def mismatches(
    assertions: Sequence[Assertion], exchange: Exchange, before: Exchange | None = None
) -> Iterator[Mismatch]:
    """`before` is the reply to the same call earlier, for `unchanged`."""
    for position, assertion in enumerate(assertions):
        value = value_at_pointer(data_in(exchange), assertion.at) if assertion.at else exchange.text
        for matcher, operand in assertion.matchers.items():
            if matcher == "unchanged":
                wanted = _unmet_comparison(assertion.at, before, exchange, operand)
            elif value is NOTHING or not _holds(matcher, operand, value, None if assertion.at else exchange):
                wanted = f"{_WANTED[matcher]} {_as_typed(operand)}"
            else:
                continue
            if wanted:
                got = f"nothing there, in {_whole(exchange)}" if value is NOTHING else _as_typed(value)
                expected = f"{assertion.at or 'the result'} {wanted}"
                yield Mismatch(position, expected, got if assertion.at else _whole(exchange))


def _unmet_comparison(at: str, before: Exchange | None, after: Exchange, is_to_stay: bool) -> str:
    """A pointer that leads nowhere both times is a slip, and must not pass for a value that stayed."""
    if before is None:
        return "to be compared with an earlier call, which was never made"
    old, new = (value_at_pointer(data_in(each), at) if at else content_in(each) for each in (before, after))
    if (old, new) != (NOTHING, NOTHING) and _equals(old, new) == is_to_stay:
        return ""
    was = "absent" if old is NOTHING else _as_typed(old)
    return f"to stay {excerpt(was, LONGEST_SHOWN)}" if is_to_stay else f"to change from {excerpt(was, LONGEST_SHOWN)}"


def content_in(exchange: Exchange) -> Any:
    return exchange.text if (data := data_in(exchange)) is NOTHING else data


def has_match(pattern: str, value: Any) -> bool:
    try:
        return regex.search(pattern, value if isinstance(value, str) else _as_typed(value), timeout=1) is not None
    except (TimeoutError, regex.error):
        return False


def data_in(exchange: Exchange) -> Any:
    """The structured result, or else the text read as JSON."""
    structured = (exchange.result or {}).get("structuredContent")
    if structured is not None:
        return structured
    try:
        data = json.loads(exchange.text)
    except (ValueError, RecursionError):
        return NOTHING
    return NOTHING if data is None else data


def value_at_pointer(data: Any, pointer: str) -> Any:
    for token in pointer.split("/")[1:]:
        members = {str(index): item for index, item in enumerate(data)} if isinstance(data, list) else data
        if not isinstance(members, dict):
            return NOTHING
        data = members.get(token.replace("~1", "/").replace("~0", "~"), NOTHING)
    return data


def _holds(matcher: str, operand: Any, value: Any, whole: Exchange | None) -> bool:
    """`whole` is given if the value is its text, which a matcher for data reads as data."""
    if matcher in ("contains", "not_contains"):
        is_found = _is_anywhere(operand, whole) if whole else _contains(value, operand)
        return is_found is not None and is_found == (matcher == "contains")
    if matcher == "matches":
        return has_match(operand, value)
    data = data_in(whole) if whole and data_in(whole) is not NOTHING else value
    if matcher == "equals":
        return _equals(value if isinstance(operand, str) else data, operand)
    if matcher == "length":
        return isinstance(value, str | list | dict) and len(value) == operand
    try:
        return violation(validator_of(operand), data) is None
    except UnusableSchemaError:
        return False


def _is_anywhere(operand: Any, exchange: Exchange) -> bool | None:
    """Text is found even where JSON has escaped it."""
    data = data_in(exchange)
    if isinstance(operand, dict | list):
        return None if data is NOTHING else _contains(data, operand)
    wanted = operand if isinstance(operand, str) else json.dumps(operand)
    pending = [exchange.text, data]
    for value in pending:
        pending += [*value, *value.values()] if isinstance(value, dict) else value if isinstance(value, list) else []
    return any(wanted in text for text in pending if isinstance(text, str))


def _contains(value: Any, operand: Any) -> bool | None:
    """None for a value that can hold nothing, which satisfies neither `contains` nor `not_contains`."""
    if isinstance(value, str):
        return (operand if isinstance(operand, str) else json.dumps(operand)) in value
    if isinstance(value, list):
        return any(has_fields(item, operand) if isinstance(operand, dict) else _equals(item, operand) for item in value)
    if isinstance(value, dict):
        return has_fields(value, operand) if isinstance(operand, dict) else str(operand) in value
    return None


def has_fields(record: Any, fields: dict[str, Any]) -> bool:
    return isinstance(record, dict) and all(key in record and _equals(record[key], fields[key]) for key in fields)


def _equals(value: Any, operand: Any) -> bool:
    """As in JSON, where `true` is not 1."""
    if isinstance(value, dict) and isinstance(operand, dict):
        return value.keys() == operand.keys() and has_fields(value, operand)
    if isinstance(value, list) and isinstance(operand, list):
        return len(value) == len(operand) and all(map(_equals, value, operand))
    return bool(value == operand) and isinstance(value, bool) == isinstance(operand, bool)


def _whole(exchange: Exchange) -> str:
    return _as_typed(content_in(exchange))
