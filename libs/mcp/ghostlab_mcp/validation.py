"""Holding a value against a JSON Schema that may be broken or costly, without ever fetching or hanging."""

import time
from collections.abc import Iterator
from contextvars import ContextVar
from functools import cache
from typing import Any

import regex
from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from referencing import Registry

from ghostlab_formats.document import JsonObject

SECONDS_PER_CHECK = 1.0
WHOLE = object()

_deadline: ContextVar[float] = ContextVar("deadline")


class UnusableSchemaError(Exception):
    """The schema cannot say whether a value fits. The lint reports why."""


def validator_of(schema: Any) -> Any:
    node = schema if isinstance(schema, dict) else {}
    try:
        dialect = validators.validator_for(node, default=Draft202012Validator)
        # Without `$schema`, a reference to the root stays with our class. The empty registry fetches nothing.
        return _bounded(dialect)({key: node[key] for key in node if key != "$schema"}, registry=Registry())
    except Exception as failure:  # jsonschema raises whatever a malformed keyword happens to cause
        raise UnusableSchemaError from failure


def violation(validator: Any, value: Any, part: Any = WHOLE) -> ValidationError | None:
    """Against the validator's schema, or this part of it."""
    _deadline.set(time.monotonic() + SECONDS_PER_CHECK)
    try:
        errors = validator.iter_errors(value) if part is WHOLE else validator.descend(value, part)
        error: ValidationError | None = best_match(errors)
    except Exception as failure:
        raise UnusableSchemaError from failure
    return error


def misfit(schema: JsonObject, value: Any) -> str:
    """Why the value does not fit. It is empty if it does, or if the schema cannot say."""
    try:
        error = violation(validator_of(schema), value)
    except UnusableSchemaError:
        return ""
    return error.message if error else ""


@cache
def _bounded(dialect: type[Validator]) -> Any:
    """The dialect's validator, with a time limit on patterns and on chains of references."""
    follow_reference = dialect.VALIDATORS["$ref"]

    def reference(validator: Validator, target: str, value: Any, schema: JsonObject) -> Iterator[ValidationError]:
        if time.monotonic() > _deadline.get():
            raise TimeoutError
        yield from follow_reference(validator, target, value, schema)

    def pattern(validator: Validator, expected: str, value: Any, schema: JsonObject) -> Iterator[ValidationError]:
        if isinstance(value, str) and not regex.search(expected, value, timeout=SECONDS_PER_CHECK / 10):
            yield ValidationError(f"{value!r} does not match {expected!r}")

    return validators.extend(dialect, {"$ref": reference, "pattern": pattern})  # type: ignore[no-untyped-call]
