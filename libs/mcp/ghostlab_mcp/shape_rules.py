"""The parts that shapes are written in. A shape takes any JSON value, and yields what is wrong with it."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeGuard

_LONGEST_QUOTED = 40


class Flaw(NamedTuple):
    problem: str
    path: tuple[str | int, ...] = ()

    @property
    def pointer(self) -> str:
        return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in self.path)

    def under(self, step: str | int) -> "Flaw":
        return Flaw(self.problem, (step, *self.path))


ShapeCheck = Callable[[Any], Iterator[Flaw]]


def value_that(fits: Callable[[Any], bool], wording: str) -> ShapeCheck:
    def shape(value: Any) -> Iterator[Flaw]:
        if not fits(value):
            yield Flaw(f"is {quoted(value)}, and must be {wording}")

    return shape


def one_of(*words: str) -> ShapeCheck:
    return value_that(lambda value: value in words, " or ".join(map(json.dumps, words)))


def is_number(value: Any) -> TypeGuard[float]:
    return type(value) in (int, float)


TEXT = value_that(lambda value: isinstance(value, str), "a string")
BOOLEAN = value_that(lambda value: isinstance(value, bool), "true or false")
OBJECT = value_that(lambda value: isinstance(value, dict), "an object")
ARRAY = value_that(lambda value: isinstance(value, list), "an array")
INTEGER = value_that(lambda value: is_number(value) and value % 1 == 0, "an integer")


def fields(
    required: Mapping[str, ShapeCheck] | None = None, optional: Mapping[str, ShapeCheck] | None = None
) -> ShapeCheck:
    """An object, which may have other keys too. An optional key may be left out, and may not be null."""
    owed = required or {}
    known = {**owed, **(optional or {})}

    def shape(value: Any) -> Iterator[Flaw]:
        yield from OBJECT(value)
        for key, inner in known.items() if isinstance(value, dict) else ():
            if key in value:
                yield from (flaw.under(key) for flaw in inner(value[key]))
            elif key in owed:
                yield Flaw("is missing", (key,))

    return shape


def array_of(inner: ShapeCheck) -> ShapeCheck:
    def shape(value: Any) -> Iterator[Flaw]:
        yield from ARRAY(value)
        for index, item in enumerate(value) if isinstance(value, list) else ():
            yield from (flaw.under(index) for flaw in inner(item))

    return shape


def map_of(inner: ShapeCheck) -> ShapeCheck:
    return lambda value: fields(dict.fromkeys(value, inner) if isinstance(value, dict) else None)(value)


def all_of(*shapes: ShapeCheck) -> ShapeCheck:
    return lambda value: (flaw for shape in shapes for flaw in shape(value))


def quoted(value: Any) -> str:
    if isinstance(value, list | dict):
        return "an array" if isinstance(value, list) else "an object"
    if len(str(value)) > _LONGEST_QUOTED:
        return "a long string" if isinstance(value, str) else "a long number"
    return json.dumps(value, ensure_ascii=False)
