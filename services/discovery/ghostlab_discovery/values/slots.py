"""The places in a tool's arguments that take one value, and what each seems to be for."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ghostlab_discovery.values.data import Path, last_name, value_at, with_value
from ghostlab_discovery.values.maker import Maker
from ghostlab_discovery.values.schema import Schema, Shape
from ghostlab_discovery.values.variations import spots
from ghostlab_discovery.values.words import (
    ID_WORDS,
    MOVE_ENDS,
    SEARCH_WORDS,
    format_of,
    is_place,
    subject_of,
    takes_address,
    typical_text,
    words,
)
from ghostlab_formats.document import JsonObject

_ABSENT = object()
_FOLDERS = {"dir", "directory", "folder", "repo", "repository", "root", "cwd", "tree", "workspace"}
_SQL = re.compile(r"\b(SQL|SELECT|INSERT|CREATE TABLE)\b")


@dataclass(frozen=True, eq=False)
class Slot:
    tool: str
    path: Path
    schema: Schema
    shape: Shape
    description: str
    sample: JsonObject
    """Arguments that satisfy the schema and have a value here."""

    @cached_property
    def name(self) -> str:
        return last_name(self.path)

    @property
    def param(self) -> str:
        return str(self.path[0])

    @cached_property
    def words(self) -> tuple[str, ...]:
        return words(self.name)

    @property
    def default(self) -> Any:
        return self.shape.keywords.get("default")

    @cached_property
    def plain_values(self) -> list[Any]:
        """From the schema alone."""
        return [choice.data for choice in Maker(self.tool).choices(self.schema, self.name)]

    @property
    def is_text(self) -> bool:
        return self.shape.type == "string" and not self.shape.members

    @property
    def is_number(self) -> bool:
        return self.shape.type in ("integer", "number") and not self.shape.members

    @cached_property
    def is_id(self) -> bool:
        is_described = re.match(r"\W*(\w+ ){0,2}(id|identifier|uuid)s?\b", self.description, re.IGNORECASE)
        return not ID_WORDS.isdisjoint(self.words[-1:]) or bool(is_described and self.shape.type != "boolean")

    @cached_property
    def is_place(self) -> bool:
        is_about_files = is_place(self.tool) or re.search(r"\b(path|file)\b", self.description[:60], re.IGNORECASE)
        is_an_end = self.is_named(MOVE_ENDS) and bool(is_about_files or "image" in self.words)
        return self.is_text and not self.is_id and (is_place(self.name) or is_an_end)

    @cached_property
    def is_folder(self) -> bool:
        is_general = self.words == ("path",)
        lists = is_general and not {*_FOLDERS, "list", "search", "find"}.isdisjoint(words(self.tool))
        return self.is_place and (self.is_named(_FOLDERS) or lists)

    @cached_property
    def is_address(self) -> bool:
        is_described = re.search(
            r"\b(host ?name|host|server) (name|address|to)\b|^host", self.description, re.IGNORECASE
        )
        return self.is_text and (takes_address(self.name, self.shape.text("format")) or bool(is_described))

    @cached_property
    def is_sql(self) -> bool:
        is_described = self.is_named({"query", "statement"}) and _SQL.search(self.description)
        return self.is_text and ("sql" in self.words or bool(is_described))

    @property
    def is_dry_run(self) -> bool:
        is_named = self.is_named({"dry", "dryrun", "preview", "simulate"}) or (
            self.words[-1:] == ("only",) and self.is_named({"validate", "validation", "check"})
        )
        return self.shape.type == "boolean" and is_named

    @cached_property
    def is_relative(self) -> bool:
        """Whether it is said to be a name or a path below some folder of the server's."""
        said = self.description.lower()
        return "name" in self.name.lower() or ("relative" in said and "absolute" not in said)

    @property
    def is_search(self) -> bool:
        return self.is_text and self.is_named(SEARCH_WORDS) and not self.is_sql

    @cached_property
    def is_free_text(self) -> bool:
        """Whether any words should do."""
        has_a_form = format_of(self.name, self.shape.text("format")) or typical_text(self.name, "", "")
        return self.is_text and not (has_a_form or self.is_place or self.is_sql or self.is_address)

    @cached_property
    def names_a_thing(self) -> bool:
        """Whether its value may choose what a call acts on."""
        is_a_name = self.is_named({"name", "index", "idx", "position", *SEARCH_WORDS})
        return self.is_id or self.is_place or self.is_sql or is_a_name or self.is_named(subject_of(self.tool))

    def is_named(self, among: set[str] | frozenset[str]) -> bool:
        return not among.isdisjoint(self.words)

    def is_in(self, arguments: JsonObject) -> bool:
        return value_at(arguments, self.path, _ABSENT) is not _ABSENT

    def get(self, arguments: JsonObject) -> Any:
        return value_at(arguments, self.path)

    def put(self, arguments: JsonObject, value: Any) -> JsonObject:
        """An optional object around it comes with whatever that requires."""
        for length in range(1, len(self.path)):
            if value_at(arguments, around := self.path[:length]) is None:
                arguments = with_value(arguments, around, value_at(self.sample, around))
        return dict(with_value(arguments, self.path, value))

    def drop(self, arguments: JsonObject) -> JsonObject:
        """For an item, its whole list goes."""
        around = self.path[: max(index for index, step in enumerate(self.path) if isinstance(step, str))]
        holder = value_at(arguments, around)
        if not isinstance(holder, dict):
            return arguments
        return dict(with_value(arguments, around, {key: value for key, value in holder.items() if key != self.name}))


def slots_of(tool: str, description: str, schema: Schema, plain: JsonObject) -> list[Slot]:
    found: dict[Path, Slot] = {}
    described: dict[Path, str] = {}
    for spot in spots(schema, plain, Maker(tool)):
        # An item of a list goes by the list's description, and docstrings describe parameters in the tool's.
        inherited = (
            described.get(spot.path[:-1], "") if spot.path[-1:] == (0,) else _in_docstring(spot.name, description)
        )
        own = spot.shape.text("description")
        text = described.setdefault(
            spot.path, f"{own} {inherited}".strip() if spot.path[-1:] == (0,) else own or inherited
        )
        if spot.path and spot.shape.type not in ("array", "null") and not spot.shape.properties:
            found.setdefault(spot.path, Slot(tool, spot.path, spot.schema, spot.shape, text, spot.put(spot.value)))
    return list(found.values())


def _in_docstring(name: str, description: str) -> str:
    line = re.search(rf"^[\s*-]*`?{re.escape(name)}`?(?: \(.*?\))?:(.*)", description, re.MULTILINE) if name else None
    return line[1].strip() if line else ""
