"""A tool as the checks see it: its schemas, its risk, and whether it may be called."""

from functools import cached_property

from ghostlab_discovery.lint import classify
from ghostlab_discovery.values.schema import Schema
from ghostlab_formats.contract import Risk
from ghostlab_formats.document import JsonObject
from ghostlab_formats.inventory import input_schema
from ghostlab_formats.samples import Approvals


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
    def is_dangerous(self) -> bool:
        """Whether even a call that must be refused is too much of a risk without approval."""
        return self.risk.destructive or bool(self.risk.contradiction)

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

    def missing_approval(self, approvals: Approvals) -> str:
        """Why the tool may not be called with valid input. It is empty if it may."""
        if self.risk.read_only or approvals.destructive:
            return ""
        if self.risk.destructive:
            return "it is destructive, and needs --approve-destructive"
        doubt = "may change" if self.risk.read_only is None else "changes"
        return "" if approvals.mutations else f"it {doubt} state, and needs --approve-mutations"
