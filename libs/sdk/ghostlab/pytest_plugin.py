"""The pytest plugin. Every test run of every project imports it, so it imports the rest only once it is used."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from ghostlab.servers.calling import RunningServer


@pytest.fixture
def ghostlab_server() -> Iterator[Callable[..., "RunningServer"]]:
    """Starts an MCP server in a fresh sandbox, for this test alone: `ghostlab_server(["python", "server.py"])`."""
    from ghostlab.servers.calling import start_server

    def start(*args: Any, **options: Any) -> "RunningServer":
        __tracebackhide__ = True
        return servers.enter_context(closing(start_server(*args, **options)))

    with ExitStack() as servers:
        yield start


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.File | None:
    """Only a spec that is named: a plan may run commands and spend money on models."""
    if file_path.name not in ("job.yaml", "ghostlab.yaml") or not parent.session.isinitpath(file_path):
        return None
    from ghostlab._internal.pytest_plan import PlanFile

    return PlanFile.from_parent(parent, path=file_path)
