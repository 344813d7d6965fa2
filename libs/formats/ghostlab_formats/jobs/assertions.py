"""What a result must hold: the entries of `assert`."""

import re
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    field_validator,
    model_serializer,
    model_validator,
)

from ghostlab_formats.document import Document, JsonObject

MATCHERS = ("equals", "contains", "not_contains", "matches", "length", "schema", "unchanged")
PLACEHOLDER = re.compile(r"\{\{([\w-]+)\}\}")


def _is_a_pattern(pattern: str) -> str:
    try:
        re.compile(PLACEHOLDER.sub("x", pattern))
    except re.error as error:
        raise ValueError(f"is not a regular expression: {error}") from None
    return pattern


Pattern = Annotated[str, AfterValidator(_is_a_pattern)]


class Assertion(Document):
    model_config = ConfigDict(extra="forbid")

    at: str = Field(default="", description="A JSON pointer into the result. Without it: the whole text.")
    equals: Any = None
    contains: Any = None
    not_contains: Any = None
    matches: Pattern = Field(default="", description="A regular expression, found anywhere in the text.")
    length: int | str = 0
    fits: JsonObject = Field(default_factory=dict, alias="schema")
    unchanged: bool = Field(default=True, description="Whether it is as the same call gave it before.")

    @property
    def matchers(self) -> JsonObject:
        return {name: operand for name, operand in self.to_data().items() if name != "at"}

    @model_serializer(mode="wrap")
    def _as_written(self, serialize: SerializerFunctionWrapHandler) -> JsonObject:
        """`equals: null` is a matcher, so only what was left out is absent."""
        given = {"schema" if name == "fits" else name for name in self.model_fields_set}
        return {key: value for key, value in serialize(self).items() if key in given}

    @field_validator("at")
    @classmethod
    def _is_a_pointer(cls, at: str) -> str:
        if at and not at.startswith("/"):
            raise ValueError(f"must be a JSON pointer, such as /{at.removeprefix('$.').replace('.', '/')}")
        return at

    @field_validator("length", mode="before")
    @classmethod
    def _is_a_count(cls, length: object) -> object:
        if isinstance(length, str) and PLACEHOLDER.fullmatch(length):
            return length
        if not str(length).isdecimal():
            raise ValueError("must be a whole number, or a saved value such as '{{count}}'")
        return int(str(length))

    @field_validator("fits")
    @classmethod
    def _is_a_schema(cls, schema: JsonObject) -> JsonObject:
        from jsonschema import Draft202012Validator, SchemaError, validators

        try:
            validators.validator_for(schema, Draft202012Validator).check_schema(schema)
        except SchemaError as error:
            raise ValueError(f"is not a JSON Schema: {error.message}") from None
        return schema

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if not self.matchers:
            raise ValueError(f"it needs a matcher: one of {', '.join(MATCHERS)}")
        for name, operand in self.matchers.items():
            if name not in ("equals", "length") and operand in (None, "", {}):
                raise ValueError(f"`{name}` is blank, so it would check nothing")
        return self
