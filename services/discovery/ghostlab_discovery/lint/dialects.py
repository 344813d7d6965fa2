"""What a JSON Schema dialect allows, and validation that no schema can make fetch, hang or crash."""

import json
import re
from collections.abc import Callable, Iterator
from datetime import date, datetime
from fractions import Fraction
from functools import cache, lru_cache
from ipaddress import IPv4Address
from typing import Any
from uuid import UUID

import regex
from jsonschema import Draft7Validator, Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from ghostlab_discovery.lint.schema_tree import SCHEMA_HOLDERS, SCHEMA_MAPS, Node
from ghostlab_formats.parsing.loose_json import text_at

Dialect = Any
"""One of jsonschema's validator classes."""

FIRST_REVISION_WITH_A_DIALECT = "2025-11-25"
_PATTERN_SECONDS = 0.05
_MOST_REFERENCES_FOLLOWED = 200
_FORMAT_PARSERS: dict[str, Callable[[str], object]] = {
    "date": date.fromisoformat,
    "date-time": lambda text: datetime.fromisoformat(text.upper()),
    "uuid": UUID,
    "ipv4": IPv4Address,
    "email": lambda text: text.index("@"),
}
_MALFORMED = (AttributeError, TypeError, ValueError, LookupError, RecursionError)
_BROKEN_IN_EVERY_ENGINE = re.compile(
    r"unterminated|missing \)|unbalanced|nothing to repeat|min repeat|end of pattern|bad character range"
)


class _UndecidedError(Exception):
    """Deciding would take too long."""


def dialect_of(nodes: list[Node], revision: str | None) -> Dialect:
    """The dialect that the schema names. Before MCP chose 2020-12 as its default, draft 7 was as good."""
    named = text_at(nodes[0].schema, "$schema").replace(
        "https://json-schema.org/draft-", "http://json-schema.org/draft-"
    )
    if named:
        return validators.validator_for({"$schema": named}, default=Draft202012Validator)
    predates_default = (revision or "") < FIRST_REVISION_WITH_A_DIALECT
    if predates_default and any(any(invalid_keywords(node, Draft202012Validator)) for node in nodes):
        return Draft7Validator
    return Draft202012Validator


def invalid_keywords(node: Node, dialect: Dialect) -> Iterator[tuple[str, str]]:
    """The node's own keywords that the dialect does not allow, each with the reason."""
    for keyword, value in node.schema.items():
        if keyword in ("default", "const") or (keyword in ("description", "title") and isinstance(value, str)):
            continue
        if problem := _keyword_problem(dialect, keyword, json.dumps(_without_subschemas(keyword, value))):
            yield keyword, problem


def _without_subschemas(keyword: str, value: Any) -> Any:
    """Each subschema is checked as its own node. What is left repeats from tool to tool, and so is checked once."""
    if keyword not in SCHEMA_HOLDERS:
        return value
    if isinstance(value, list):
        return [{} if isinstance(item, dict) else item for item in value]
    if isinstance(value, dict):
        return {name: item for name, item in value.items() if keyword in SCHEMA_MAPS and not isinstance(item, dict)}
    return value


@lru_cache(maxsize=4096)
def _keyword_problem(dialect: Dialect, keyword: str, value_json: str) -> str | None:
    value = json.loads(value_json)
    if keyword == "pattern" and isinstance(value, str):
        return _pattern_problem(value)
    # Draft 4 ties some keywords to a sibling, which this check of one keyword cannot see.
    errors = (error for error in _meta_validator(dialect).iter_errors({keyword: value}) if error.path)
    error = best_match(errors)
    if error and keyword == "type":
        return f"{value_json[:80]} is not one of string, number, integer, boolean, array, object and null"
    return error.message[:160] if error else None


@cache
def _meta_validator(dialect: Dialect) -> Any:
    return dialect(dialect.META_SCHEMA)


def _pattern_problem(pattern: str) -> str | None:
    """Patterns are ECMAScript's, so Python's complaint counts only where ECMAScript would share it."""
    try:
        regex.compile(re.sub(r"\{\d{4,}(,\d*)?\}", "+", pattern.replace("[^]", ".").replace("[]", "x")))
    except regex.error as error:
        # Python does not know ECMAScript's `\u{...}`, and would misread a range of them.
        if _BROKEN_IN_EVERY_ENGINE.search(str(error)) and "\\u{" not in pattern:
            return f"it is not a regular expression: {error}"
    except RecursionError:
        pass
    return None


def pattern_matches(pattern: str, text: str) -> bool:
    """True also when it cannot be told, so that nobody is accused on a doubt."""
    if re.search(r"\{\d{5}", pattern):
        return True
    try:
        return regex.search(pattern, text, timeout=_PATTERN_SECONDS) is not None
    except (regex.error, TimeoutError, RecursionError):
        return True


def breaks_format(value: Any, node: Node) -> bool:
    """Only for formats that leave no doubt. Empty text is a common way to write "none"."""
    parse = _FORMAT_PARSERS.get(text_at(node.schema, "format"))
    try:
        if parse and isinstance(value, str) and value:
            parse(value)
    except ValueError:
        return True
    return False


class SchemaReader:
    """Follows references and checks values within one schema. Its registry is empty, so nothing is ever fetched."""

    def __init__(self, root: Node, dialect: Dialect) -> None:
        self._dialect = dialect
        self._specification = specification_with(dialect.META_SCHEMA["$schema"])
        # jsonschema would go back to its stock validator on meeting `$schema`.
        self._root = {keyword: value for keyword, value in root.schema.items() if keyword != "$schema"}

    def target(self, node: Node) -> Any:
        """What the node's `$ref` points at, or None."""
        try:
            return self._resolver(node).lookup(node.schema["$ref"]).contents
        except (Unresolvable, *_MALFORMED):
            return None

    def misfit(self, value: Any, node: Node) -> str | None:
        """Why the value breaks the node's schema. None if it fits, or if that cannot be told."""
        schema = node.schema if node.parent else self._root
        try:
            validator = _bounded(self._dialect)(schema, registry=Registry(), _resolver=_Metered(self._resolver(node)))
            error = best_match(validator.iter_errors(value))
        except (Unresolvable, _UndecidedError, re.error, ArithmeticError, *_MALFORMED):
            return None
        return error.message[:160] if error else None

    def _resolver(self, node: Node) -> Any:
        resolver = Registry().resolver_with_root(self._specification.create_resource(self._root))
        for ancestor in reversed(list(node.lineage())[:-1]):
            resolver = resolver.in_subresource(self._specification.create_resource(ancestor.schema))
        return resolver


class _Metered:
    """A resolver that gives up, since a few definitions that each use the last twice take forever to follow."""

    def __init__(self, resolver: Any, followed: list[str] | None = None) -> None:
        self._resolver = resolver
        self._followed = [] if followed is None else followed

    def lookup(self, reference: str) -> Any:
        self._followed.append(reference)
        if len(self._followed) > _MOST_REFERENCES_FOLLOWED:
            raise _UndecidedError
        found = self._resolver.lookup(reference)
        return type(found)(contents=found.contents, resolver=_Metered(found.resolver, self._followed))

    def in_subresource(self, resource: Any) -> "_Metered":
        return _Metered(self._resolver.in_subresource(resource), self._followed)


@cache
def _bounded(dialect: Dialect) -> Dialect:
    return validators.extend(dialect, {"pattern": _pattern, "multipleOf": _multiple_of})  # type: ignore[no-untyped-call]


def _pattern(_validator: Any, pattern: str, value: Any, _schema: Any) -> Iterator[ValidationError]:
    if isinstance(value, str) and not pattern_matches(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _multiple_of(validator: Any, step: float, value: Any, _schema: Any) -> Iterator[ValidationError]:
    # In decimal, as the author wrote it: in binary floating point 0.3 is no multiple of 0.1.
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{value!r} is not a multiple of {step!r}")
