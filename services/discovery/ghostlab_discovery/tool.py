"""A tool as the checks see it: its schemas, its risk, and what its name suggests that it does."""

import re
from functools import cached_property

from ghostlab_discovery.values.maker import Maker
from ghostlab_discovery.values.schema import Schema
from ghostlab_discovery.values.slots import Slot, slots_of
from ghostlab_discovery.values.words import subject_of, words
from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.loose_json import text_at
from ghostlab_formats.targets.contract import Risk
from ghostlab_formats.targets.inventory import input_schema
from ghostlab_mcp.risk import classify, destroying_verb

_CREATING = {"create", "add", "new", "make", "write", "insert", "save", "store", "register", "init", "post", "append"}
_ENDING = {"close", "disconnect", "logout", "stop", "shutdown", "exit", "quit", "cancel", "prune", "truncate", "empty"}


class Tool:
    """Only the annotations permit a call. The name orders the calls and guides the guesses."""

    def __init__(self, name: str, definition: JsonObject) -> None:
        self.name = name
        self.definition = definition
        self.description = text_at(definition, "description")
        self.input = Schema(input_schema(definition))
        output = definition.get("outputSchema")
        self.output = Schema(output) if isinstance(output, dict) else None

    @cached_property
    def risk(self) -> Risk:
        return classify(self.definition)

    @property
    def reads(self) -> bool:
        return self.risk.read_only is True

    @cached_property
    def removes(self) -> bool:
        """Whether a call may take away what other tools need."""
        return not self.reads and not self.creates and bool(destroying_verb(self.name) or self.is_named(_ENDING))

    @property
    def works_once(self) -> bool:
        """Whether a call may leave nothing under the name that it was given."""
        return self.removes or self.is_named({"move", "rename", "mv"})

    @cached_property
    def creates(self) -> bool:
        return not self.reads and self.is_named(_CREATING) and not destroying_verb(self.name)

    @cached_property
    def subject(self) -> frozenset[str]:
        return subject_of(self.name)

    @property
    def reaches_out(self) -> bool:
        """Whether a call may cost someone else's time or money."""
        return self.risk.external_network if self.risk.open_world is None else self.risk.open_world

    @cached_property
    def required(self) -> list[str]:
        return self.input.shapes[0].required if self.input.shapes else []

    @cached_property
    def plain_arguments(self) -> JsonObject | None:
        """Required arguments from the schema alone. None if none were found that satisfy it."""
        return next((dict(choice.data) for choice in Maker(self.name).arguments(self.input)), None)

    @cached_property
    def slots(self) -> list[Slot]:
        return slots_of(self.name, self.description, self.input, self.plain_arguments or {})

    def needs(self, slot: Slot) -> bool:
        """At any depth: a field of a required object may be optional."""
        return slot.is_in(self.plain_arguments or {})

    def is_named(self, verbs: set[str]) -> bool:
        return not verbs.isdisjoint(words(self.name))

    def says(self, pattern: str) -> bool:
        """Whether its description, or that of a parameter, has these words."""
        texts = [self.description, *(slot.description for slot in self.slots)]
        return re.search(pattern, "\n".join(texts), re.IGNORECASE) is not None

    def is_guessed_in(self, arguments: JsonObject) -> bool:
        """False if the schema leaves no doubt about any of them, as with a default or a member of an enum."""
        return all(each.made_up or each.data != arguments for each in Maker(self.name).arguments(self.input))

    def has_default(self, param: str) -> bool:
        schema = self.input.properties.get(param)
        return schema is not None and any("default" in shape.keywords for shape in schema.shapes)
