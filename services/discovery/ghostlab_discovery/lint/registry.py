"""Finds the checks of definitions, and says what they are given."""

import importlib
import pkgutil
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

from ghostlab_discovery.lint import checks
from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.document import JsonObject
from ghostlab_formats.targets.contract import Risk
from ghostlab_formats.targets.inventory import Inventory


@dataclass(frozen=True)
class ListedTool:
    name: str
    definition: JsonObject
    """As the server sent it, so any key may be missing or of the wrong type."""
    risk: Risk
    inventory: Inventory
    fetched_widgets: Collection[str]


def server_findings(inventory: Inventory) -> list[Finding]:
    return [finding for check in _checks("check_server") for finding in check(inventory)]


def tool_findings(tool: ListedTool) -> list[Finding]:
    return [finding for check in _checks("check_tool") for finding in check(tool)]


@cache
def _checks(function: str) -> list[Callable[[Any], Iterable[Finding]]]:
    names = (module.name for module in pkgutil.iter_modules(checks.__path__, f"{checks.__name__}."))
    return [getattr(module, function) for module in map(importlib.import_module, names) if hasattr(module, function)]
