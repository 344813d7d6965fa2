"""What an MCP host does with tool definitions that it cannot take: the built-in data, and a spec's `host_limits`."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Literal

from pydantic import Field, field_validator

from ghostlab_formats.checks.findings import SEVERITIES, Finding, is_empty
from ghostlab_formats.document import Document, is_none

Reaction = Literal["accepts", "rewrites", "drops", "refuses"]
"""From best to worst. `drops` loses the one tool; `refuses` fails the whole request."""

HostCheck = Literal[
    "name_pattern",
    "name_length",
    "tool_count",
    "description_length",
    "invalid_schema",
    "undefined_required",
    "root_combinator",
    "root_conditional",
    "array_without_items",
    "property_key",
    "reference",
    "conditional",
    "pattern_properties",
    "type_list",
    "non_string_enum",
    "open_object",
    "optional_property",
    "one_of",
    "recursion",
    "min_items",
    "schema_depth",
    "property_count",
    "enum_values",
    "title",
    "annotation_title",
    "effect_hint",
    "write_is_destructive",
    "every_hint",
    "mixed_methods",
    "unnamed_api",
    "https",
    "credential_in_url",
    "privacy_policy",
    "widget_domain",
    "hashed_widget_domain",
    "widget_csp",
]
Report = Literal["error", "warning", "info", "off"]


class HostRule(Document):
    """In a spec, a key that is left out keeps its built-in value."""

    reaction: Reaction | None = Field(default=None, exclude_if=is_none)
    report: Report | None = Field(default=None, exclude_if=is_none, description="If milder than the host's own.")
    limit: int | None = Field(default=None, ge=0, exclude_if=is_none)
    pattern: str | None = Field(default=None, exclude_if=is_none)
    source: str | None = Field(default=None, exclude_if=is_none)
    basis: Literal["documented", "quoted", "reported"] | None = Field(default=None, exclude_if=is_none)

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"not a regular expression: {error}") from None
        return pattern


class ManualRule(Document):
    """One that a person must check."""

    rule: str
    source: str = ""
    applies_to: Literal["all", "widgets", "urls"] = Field(default="all", exclude_if=lambda to: to == "all")


class Checklist(Document):
    """A directory that was asked for: what it makes of the lab's findings, and what is left for a person."""

    directory: str
    title: str
    as_of: str = ""
    by_hand: list[ManualRule]
    refuses: dict[str, HostRule] = Field(default_factory=dict)
    """By kind of finding. A rule's `report` is the least that such a finding weighs."""

    @property
    def heading(self) -> str:
        return f"Check by hand for {self.title}" + (f" (rules as of {self.as_of})" if self.as_of else "")


def weighed(finding: Finding, checklists: Iterable[Checklist]) -> Finding:
    """A finding of the lab's own is as grave as the directories that refuse its kind make it."""
    for checklist in checklists:
        if (rule := checklist.refuses.get(finding.kind)) and rule.report in SEVERITIES:
            verb = "refuses" if rule.report == "error" else "may refuse"
            update = {
                "severity": min(finding.severity, rule.report, key=SEVERITIES.index),
                "message": f"{finding.message} {checklist.title} {verb} the server for it.",
                "sources": [*(finding.detail("sources") or []), rule.source],
            }
            finding = finding.model_copy(update=update)
    return finding


class HostLimits(Document):
    title: str | None = Field(default=None, exclude_if=is_none)
    report: Report | None = Field(
        default=None, exclude_if=is_none, description="How to report a tool that this host refuses or drops."
    )
    prefix: str | None = Field(
        default=None, exclude_if=is_none, description="What the host puts before a tool's name, with `{server}`."
    )
    as_of: str | None = Field(default=None, exclude_if=is_none)
    rules: dict[HostCheck, HostRule] = Field(default_factory=dict)
    findings: dict[str, HostRule] = Field(
        default_factory=dict, exclude_if=is_empty, description="The kinds of finding that a directory refuses."
    )
    by_hand: list[ManualRule] = Field(
        default_factory=list, exclude_if=is_empty, description="A host that has any is a directory, with a review."
    )

    @cached_property
    def rules_in_force(self) -> dict[HostCheck, HostRule]:
        return {
            check: rule for check, rule in self.rules.items() if rule.reaction != "accepts" and rule.report != "off"
        }
