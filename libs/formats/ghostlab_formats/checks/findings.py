"""What the lab found wrong with a target, the catalogue of such kinds, and the baseline that accepts known ones."""

import importlib
import operator
import pkgutil
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any, Literal, get_args

from pydantic import ConfigDict, Field

from ghostlab_formats.checks import finding_kinds
from ghostlab_formats.document import Document, JsonObject, is_none

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
LOWEST_PRIORITY = 4


is_empty = operator.not_
"""For `Field(exclude_if=is_empty)`: a key that is left out of the file when it holds nothing."""


class Finding(Document):
    """One fault. Details that only some kinds have, such as `param` or `keyword`, are extra keys."""

    model_config = ConfigDict(extra="allow")

    kind: str
    severity: Severity
    place: str = Field(alias="in")
    """`tool:<name>`, `tool:<name>#<param>`, `resource:<uri>`, `prompt:<name>`, `instructions` or `server`."""
    message: str
    pointer: str = Field(default="", exclude_if=is_empty)
    """A JSON pointer into the definition or the frame, such as `/inputSchema/properties/limit/default`."""
    fix: str = Field(default="", exclude_if=is_empty)
    frames: list[JsonObject] = Field(default_factory=list, exclude_if=is_empty)
    """The messages that show the fault, each `{"direction": "sent" | "received", "message": ...}`."""
    reproduce: str = Field(default="", exclude_if=is_empty)
    accepted: str | None = Field(default=None, exclude_if=is_none)
    """The baseline's reason for living with it."""

    @property
    def tool(self) -> str | None:
        return self.place.removeprefix("tool:").partition("#")[0] if self.place.startswith("tool:") else None

    @property
    def priority(self) -> int | None:
        """1 is repaired first. None needs no repair."""
        kind = catalogue().get(self.kind)
        return kind.priority if kind else LOWEST_PRIORITY

    @property
    def blocks(self) -> bool:
        """Whether it stands between the target and a `ready` verdict."""
        return self.severity == "error" and self.accepted is None

    def detail(self, key: str) -> Any:
        return (self.model_extra or {}).get(key)


@dataclass(frozen=True)
class Kind:
    name: str
    severity: Severity
    priority: int | None
    trigger: str
    advice: str
    security: bool = False
    """Whether an error of this kind fails the gate `no_high_security_findings`."""

    def at(self, place: str, message: str, **details: Any) -> Finding:
        """A finding of this kind. `details` may set any field of Finding, the severity included."""
        defaults = {"kind": self.name, "severity": self.severity, "fix": self.advice}
        return Finding.model_validate(defaults | {"in": place, "message": message} | details)


def tool_place(tool: str, param: str | None = None) -> str:
    return f"tool:{tool}" if param is None else f"tool:{tool}#{param}"


def kind_modules() -> list[ModuleType]:
    names = [module.name for module in pkgutil.iter_modules(finding_kinds.__path__)]
    return [importlib.import_module(f"{finding_kinds.__name__}.{name}") for name in names]


def kinds_in(module: ModuleType) -> list[Kind]:
    return [value for value in vars(module).values() if isinstance(value, Kind)]


@cache
def catalogue() -> Mapping[str, Kind]:
    return {kind.name: kind for module in kind_modules() for kind in kinds_in(module)}


def most_urgent_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda each: (SEVERITIES.index(each.severity), each.priority or LOWEST_PRIORITY + 1))


def distinct(findings: Iterable[Finding]) -> list[Finding]:
    """The first finding of each kind at each spot: a fault that was seen many times is one entry."""
    first: dict[tuple[str, ...], Finding] = {}
    for finding in findings:
        subject = finding.detail("referenced") or finding.detail("keyword") or ""
        first.setdefault((finding.kind, finding.place, finding.pointer, str(subject)), finding)
    return list(first.values())


class BaselineEntry(Document):
    """Accepts the findings of one kind at one place. `*` matches any text, and a tool includes its parameters."""

    kind: str
    place: str = Field(default="*", alias="in")
    reason: str = Field(min_length=1)

    def matches(self, finding: Finding) -> bool:
        pattern = ".*".join(map(re.escape, self.place.split("*"))) + "(#.*)?"
        return finding.kind == self.kind and re.fullmatch(pattern, finding.place, re.DOTALL) is not None


def apply_baseline(findings: Iterable[Finding], baseline: Sequence[BaselineEntry]) -> list[Finding]:
    """The findings, with `accepted` set as this baseline says, whatever an earlier one said."""
    marked = []
    for finding in findings:
        reason = next((entry.reason for entry in baseline if entry.matches(finding)), None)
        marked.append(finding if reason == finding.accepted else finding.model_copy(update={"accepted": reason}))
    return marked


def unused_entries(baseline: Iterable[BaselineEntry], findings: Sequence[Finding]) -> list[BaselineEntry]:
    return [entry for entry in baseline if not any(map(entry.matches, findings))]
