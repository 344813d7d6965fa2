"""Ghostlab Platform for Python. docs/reference/python.md describes each name.

    report = ghostlab.check(["python", "server.py"])            # or: await ghostlab.check.aio(...)

Each name is imported when it is first used, since pytest imports this package at every start.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ghostlab.benchmarks.scoring import score
    from ghostlab.conversations.personas import aggregate
    from ghostlab.conversations.running import run_dataset
    from ghostlab.jobs.discovering import discover
    from ghostlab.jobs.planning import plan
    from ghostlab.jobs.reviewing import review
    from ghostlab.jobs.testing import test
    from ghostlab.results import (
        Aggregation,
        ComparisonReport,
        DatasetReport,
        Discovery,
        PlanReport,
        Report,
        RunReport,
        Score,
    )
    from ghostlab.runs.reports import compare
    from ghostlab.servers.calling import RunningServer, ServerFaultError
    from ghostlab.servers.checking import check
    from ghostlab_client.client import Client
    from ghostlab_client.events import Event, Run
    from ghostlab_formats.checks.findings import Finding
    from ghostlab_formats.errors import GhostlabError, HarnessError, TargetError, UsageError
    from ghostlab_formats.targets.tool_result import ToolResult

__all__ = [
    "Aggregation",
    "Client",
    "ComparisonReport",
    "DatasetReport",
    "Discovery",
    "Event",
    "Finding",
    "GhostlabError",
    "HarnessError",
    "PlanReport",
    "Report",
    "Run",
    "RunReport",
    "RunningServer",
    "Score",
    "ServerFaultError",
    "TargetError",
    "ToolResult",
    "UsageError",
    "aggregate",
    "check",
    "compare",
    "discover",
    "plan",
    "review",
    "run_dataset",
    "score",
    "test",
]

_HOMES = {
    "ghostlab.benchmarks.scoring": "score",
    "ghostlab.conversations.personas": "aggregate",
    "ghostlab.conversations.running": "run_dataset",
    "ghostlab.jobs.discovering": "discover",
    "ghostlab.jobs.planning": "plan",
    "ghostlab.jobs.reviewing": "review",
    "ghostlab.jobs.testing": "test",
    "ghostlab.results": "Aggregation ComparisonReport DatasetReport Discovery PlanReport Report RunReport Score",
    "ghostlab.runs.reports": "compare",
    "ghostlab.servers.calling": "RunningServer ServerFaultError",
    "ghostlab.servers.checking": "check",
    "ghostlab_client.client": "Client",
    "ghostlab_client.events": "Event Run",
    "ghostlab_formats.checks.findings": "Finding",
    "ghostlab_formats.errors": "GhostlabError HarnessError TargetError UsageError",
    "ghostlab_formats.targets.tool_result": "ToolResult",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names.split():
                return getattr(import_module(module), name)
        raise AttributeError(f"module 'ghostlab' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
