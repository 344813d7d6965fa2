"""A tool as the checks see it: its schemas and its risk."""

from functools import cached_property

from ghostlab_discovery.values.schema import Schema
from ghostlab_formats.contract import Risk
from ghostlab_formats.document import JsonObject
from ghostlab_formats.inventory import input_schema
from ghostlab_mcp.risk import classify


class Tool:
    def __init__(self, name: str, definition: JsonObject) -> None:
        self.name = name
        self.definition = definition
        self.input = Schema(input_schema(definition))
        output = definition.get("outputSchema")
        self.output = Schema(output) if isinstance(output, dict) else None

    @cached_property
    def risk(self) -> Risk:
        return classify(self.definition)

    @property
    def reaches_out(self) -> bool:
        """Whether a call may cost someone else's time or money."""
        return self.risk.external_network if self.risk.open_world is None else self.risk.open_world

    @property
    def needs_tasks(self) -> bool:
        execution = self.definition.get("execution")
        return isinstance(execution, dict) and execution.get("taskSupport") == "required"

    @cached_property
    def required(self) -> list[str]:
        return self.input.shapes[0].required if self.input.shapes else []

    def has_default(self, param: str) -> bool:
        schema = self.input.properties.get(param)
        return schema is not None and any("default" in shape.keywords for shape in schema.shapes)
