"""A row for each tool that the server lists: whether it worked, and how its calls ended."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from ghostlab_formats.reports.readiness import Readiness, ToolCoverage
from ghostlab_formats.reports.results import CaseCall, CaseResult
from ghostlab_formats.reports.statistics import percentile

_TONES = {
    "failed": "fail",
    "only refused": "warning",
    "never worked": "warning",
    "never called": "warning",
    "waived": "skip",
    "worked": "pass",
}
"""By state, in the order of the table."""


@dataclass(frozen=True)
class ToolRow:
    name: str
    state: str
    why: str
    calls: Sequence[CaseCall]

    @property
    def tone(self) -> str:
        return _TONES[self.state]

    @property
    def failed(self) -> int:
        return sum(call.failed and not call.expected_failure for call in self.calls)

    @property
    def refused(self) -> int:
        return sum(call.failed and call.expected_failure for call in self.calls)

    @property
    def succeeded(self) -> int:
        return sum(not call.failed for call in self.calls)

    def milliseconds(self, share: float) -> float | None:
        return percentile([call.duration_ms for call in self.calls if call.duration_ms is not None], share)


def listed_tools(rows: Sequence[CaseResult], readiness: Readiness | None) -> list[str]:
    """Empty if the results do not say."""
    names = list(readiness.host_support) if readiness else []
    if tools := readiness and readiness.tools:
        names += [*tools.worked, *(idle.tool for idle in tools.idle), *tools.waived, *tools.outside_filter]
    for row in rows:
        names += row.conversation.tools if row.conversation else row.listed_tools
    return list(dict.fromkeys(names))


def tool_rows(rows: Sequence[CaseResult], listed: Sequence[str], coverage: ToolCoverage | None) -> list[ToolRow]:
    """Worst first, and without the names that a case or an agent made up."""
    calls = defaultdict(list)
    for call in (call for row in rows for call in row.calls):
        calls[call.tool].append(call)
    reviewed = _reviewed(coverage) if coverage else {}
    table = [_row(name, calls[name], *reviewed.get(name, (None, ""))) for name in listed or list(calls)]
    return sorted(table, key=lambda row: (list(_TONES).index(row.state), -row.failed, row.name))


def _reviewed(coverage: ToolCoverage) -> dict[str, tuple[str, str]]:
    """By tool, its state and why. The state is blank where the calls say how it fell short."""
    idle = {
        each.tool: ("failed" if each.reason in ("failed", "accepted_failure") else "", each.why)
        for each in coverage.idle
    }
    return (
        idle
        | dict.fromkeys(coverage.worked, ("worked", ""))
        | dict.fromkeys(coverage.waived, ("waived", ""))
        | dict.fromkeys(coverage.outside_filter, ("", "outside the filter"))
    )


def _row(name: str, calls: Sequence[CaseCall], state: str | None, why: str) -> ToolRow:
    """`state` is None for a tool that no review speaks of."""
    withheld = [call for call in calls if call.cause == "permission_denied"]
    served = [call for call in calls if not call.is_injected and call.cause != "permission_denied"]
    if state:
        return ToolRow(name, state, "" if why == state else why, calls)
    if not served:
        usual = "not approved" if withheld else "the lab answered in its place" if calls else "no case called it"
        return ToolRow(name, "never called", usual if why in ("", "never called") else why, calls)
    if not all(call.failed for call in served):
        return ToolRow(name, "worked" if state is None else "never worked", why, calls)
    return ToolRow(name, "only refused" if all(call.expected_failure for call in served) else "failed", why, calls)
