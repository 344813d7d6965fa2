"""The Python client of Ghostlab Platform."""

import ghostlab_wire  # noqa: F401  (it configures grpc, and must be imported first)

# isort: split

from ghostlab._client import Client
from ghostlab._events import Event, Run
from ghostlab_formats.errors import GhostlabError

__all__ = ["Client", "Event", "GhostlabError", "Run"]
