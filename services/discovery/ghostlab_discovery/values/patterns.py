"""Strings that are likely to match a regular expression. The caller checks them against the schema."""

import importlib
import re
import string
from collections.abc import Iterator
from random import Random
from typing import Any

# The standard library's parser has no public name.
_parser = importlib.import_module("re._parser")

ATTEMPTS = 60
LONGEST = 10_000

_ALPHABET = string.ascii_lowercase + string.digits + string.ascii_uppercase + "_-. !@#/:"
_CATEGORIES = {"DIGIT": r"\d", "WORD": r"\w", "SPACE": r"\s", "NOT_DIGIT": r"\D", "NOT_WORD": r"\W", "NOT_SPACE": r"\S"}
_UNICODE_CLASS = re.compile(r"\\p\{(\w)(\w*)\}")


def matching(pattern: str, shortest: int = 0) -> Iterator[str]:
    """Short and plain strings first, then longer and more mixed ones. Lookarounds are met by chance."""
    try:
        tree = _parser.parse(_as_python(pattern))
    except (re.error, RecursionError, OverflowError):
        return
    for attempt in range(ATTEMPTS):
        stretch = (0, shortest, 3, 8, shortest // 2, 12)[attempt % 6]
        writer = _Writer(Random(attempt), stretch, plain=attempt < 6)
        try:
            text = writer.write(tree)
        except OverflowError:
            continue
        yield text
        if len(text) < shortest:
            yield text.ljust(shortest, "a")


def _as_python(pattern: str) -> str:
    """JSON Schema patterns are ECMAScript's. Each Unicode class becomes one character of the class."""
    named_groups = re.sub(r"\(\?<(?=[A-Za-z_])", "(?P<", pattern)
    return _UNICODE_CLASS.sub(lambda found: {"N": "1", "P": "!"}.get(found[1], "aA"[found[2] == "u"]), named_groups)


class _Writer:
    def __init__(self, random: Random, stretch: int, plain: bool) -> None:
        self._random = random
        self._stretch = stretch
        self._plain = plain
        self._groups: dict[int, str] = {}
        self._steps = 0

    def write(self, tree: Any) -> str:
        self._steps += 1
        if self._steps > LONGEST:
            raise OverflowError
        return "".join(self._write_node(operation.name, argument) for operation, argument in tree)

    def _write_node(self, operation: str, argument: Any) -> str:
        match operation:
            case "LITERAL":
                return chr(argument)
            case "NOT_LITERAL" | "ANY":
                return self._choose([letter for letter in _ALPHABET if ord(letter) != argument])
            case "IN":
                return self._choose(_class_members(argument))
            case "BRANCH":
                return self.write(argument[1][0] if self._plain else self._random.choice(argument[1]))
            case "SUBPATTERN":
                self._groups[argument[0]] = self.write(argument[3])
                return self._groups[argument[0]]
            case "GROUPREF":
                return self._groups.get(argument, "")
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                fewest, most, body = argument
                return "".join(self.write(body) for _ in range(min(most, max(fewest, self._stretch, 1))))
        return ""

    def _choose(self, letters: list[str]) -> str:
        return "" if not letters else letters[0] if self._plain else self._random.choice(letters)


def _class_members(items: Any) -> list[str]:
    members: list[str] = []
    for operation, argument in items:
        if operation.name == "LITERAL":
            members.append(chr(argument))
        elif operation.name == "RANGE":
            members += map(chr, range(argument[0], min(argument[1], argument[0] + 128) + 1))
        elif operation.name == "CATEGORY":
            members += re.findall(_CATEGORIES[argument.name.removeprefix("CATEGORY_")], _ALPHABET)
    if items[0][0].name == "NEGATE":
        return [letter for letter in _ALPHABET if letter not in members]
    # Zero is the one digit that dates and ids refuse.
    return sorted(members, key=lambda letter: letter == "0")
