"""Holding a reply against the assertions of its step."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import regex

from ghostlab_discovery.lint.schema_tree import texts_in
from ghostlab_discovery.values.data import parsed_json
from ghostlab_discovery.values.schema import Schema, UnusableSchemaError
from ghostlab_discovery.values.words import as_typed
from ghostlab_formats.checks.finding_kinds.state import ASSERTION_FAILED
from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.jobs.assertions import Assertion
from ghostlab_formats.reports.results import excerpt
from ghostlab_mcp.exchange import Exchange

NOTHING = object()
LONGEST_SHOWN = 300


class Mismatch(NamedTuple):
    position: int
    expected: str
    got: str

    def finding(self, place: str) -> Finding:
        message = f"Expected {self.expected}, and got {excerpt(self.got, LONGEST_SHOWN)}."
        return ASSERTION_FAILED.at(place, message, expected=self.expected, got=self.got, referenced=self.expected)


def mismatches(assertions: Sequence[Assertion], exchange: Exchange) -> Iterator[Mismatch]:
    for position, assertion in enumerate(assertions):
        value = value_at_pointer(data_in(exchange), assertion.at) if assertion.at else exchange.text
        for matcher, operand in assertion.matchers.items():
            if value is NOTHING or not _holds(matcher, operand, value, None if assertion.at else exchange):
                got = f"nothing there, in {_whole(exchange)}" if value is NOTHING else as_typed(value)
                wanted = {"equals": "to equal", "contains": "to contain", "not_contains": "not to contain"}
                wanted |= {"matches": "to match", "length": "to have the length", "schema": "to fit the schema"}
                expected = f"{assertion.at or 'the result'} {wanted[matcher]} {as_typed(operand)}"
                yield Mismatch(position, expected, got if assertion.at else _whole(exchange))


def data_in(exchange: Exchange) -> Any:
    """The structured result, or else the text read as JSON."""
    structured = (exchange.result or {}).get("structuredContent")
    if structured is not None:
        return structured
    return NOTHING if (data := parsed_json(exchange.text)) is None else data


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
        try:
            return regex.search(operand, value if isinstance(value, str) else as_typed(value), timeout=1) is not None
        except (TimeoutError, regex.error):
            return False
    data = data_in(whole) if whole and data_in(whole) is not NOTHING else value
    if matcher == "equals":
        return _equals(value if isinstance(operand, str) else data, operand)
    if matcher == "length":
        return isinstance(value, str | list | dict) and len(value) == operand
    try:
        return Schema(operand).violation(data) is None
    except UnusableSchemaError:
        return False


def _is_anywhere(operand: Any, exchange: Exchange) -> bool | None:
    """Text is found even where JSON has escaped it."""
    data = data_in(exchange)
    if isinstance(operand, dict | list):
        return None if data is NOTHING else _contains(data, operand)
    wanted = operand if isinstance(operand, str) else json.dumps(operand)
    texts = [exchange.text, *(text for _, text in texts_in(data))]
    return any(wanted in text for text in texts)


def _contains(value: Any, operand: Any) -> bool | None:
    """None for a value that can hold nothing, which satisfies neither `contains` nor `not_contains`."""
    if isinstance(value, str):
        return (operand if isinstance(operand, str) else json.dumps(operand)) in value
    if isinstance(value, list):
        return any(
            _has_fields(item, operand) if isinstance(operand, dict) else _equals(item, operand) for item in value
        )
    if isinstance(value, dict):
        return _has_fields(value, operand) if isinstance(operand, dict) else str(operand) in value
    return None


def _has_fields(record: Any, fields: dict[str, Any]) -> bool:
    return isinstance(record, dict) and all(key in record and _equals(record[key], fields[key]) for key in fields)


def _equals(value: Any, operand: Any) -> bool:
    """As in JSON, where `true` is not 1."""
    if isinstance(value, dict) and isinstance(operand, dict):
        return value.keys() == operand.keys() and _has_fields(value, operand)
    if isinstance(value, list) and isinstance(operand, list):
        return len(value) == len(operand) and all(map(_equals, value, operand))
    return bool(value == operand) and isinstance(value, bool) == isinstance(operand, bool)


def _whole(exchange: Exchange) -> str:
    data = data_in(exchange)
    return as_typed(exchange.text if data is NOTHING else data)
