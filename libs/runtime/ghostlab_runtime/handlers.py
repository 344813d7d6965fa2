"""Finds the handler of a queue: `planner.build_plan` is `ghostlab_planner.handlers.build_plan`."""

import importlib
import importlib.util
import pkgutil
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, get_type_hints

from ghostlab_runtime.work import Work
from ghostlab_wire.messages import Conclusion, Request, Response

DEFAULT_SLOTS = 256


def _completed(_: Response) -> Conclusion:
    return Conclusion("completed", passed=True)


@dataclass(frozen=True)
class Handler:
    request_type: type[Request[Any]]
    handle: Callable[[Work, Any], Awaitable[Response]]
    slots: int = DEFAULT_SLOTS
    conclude: Callable[[Any], Conclusion] = _completed
    """How a run that consists of this operation ended, by its response."""


def package_of(service: str) -> str:
    return f"ghostlab_{service.replace('-', '_')}"


def queues_of(service: str) -> list[str]:
    handlers = importlib.util.find_spec(f"{package_of(service)}.handlers")
    folders = handlers.submodule_search_locations if handlers else None
    return [f"{service}.{module.name}" for module in pkgutil.iter_modules(folders or [])]


def load_handler(queue: str) -> Handler:
    service, name = queue.split(".")
    module = importlib.import_module(f"{package_of(service)}.handlers.{name}")
    slots, conclude = getattr(module, "SLOTS", DEFAULT_SLOTS), getattr(module, "conclude", _completed)
    return Handler(get_type_hints(module.handle)["request"], module.handle, slots, conclude)
