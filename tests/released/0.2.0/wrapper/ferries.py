"""Wraps a ferry company's web API. FERRIES_URL says where that is, and FERRIES_TOKEN signs in."""

import os
from typing import Any
from urllib.parse import quote

import httpx
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

server = MCPServer("ferries", version="1.0", log_level="ERROR")
api = httpx.Client(
    base_url=os.environ.get("FERRIES_URL", "https://api.ferries.example"),
    headers={"Authorization": f"Bearer {os.environ.get('FERRIES_TOKEN', 'guest')}"},
    timeout=2,
)
READS = ToolAnnotations(read_only_hint=True)


@server.tool(annotations=READS)
def list_ports() -> dict[str, Any]:
    """List the ports that ferries sail from, each with its id."""
    return get("/ports")


@server.tool(annotations=READS)
def list_departures(port_id: str = "oban") -> dict[str, Any]:
    """List today's departures from a port."""
    return get(f"/ports/{quote(port_id, safe='')}/departures")


def get(path: str) -> Any:
    try:
        return api.get(path).raise_for_status().json()
    except httpx.HTTPStatusError as error:
        raise ToolError(f"The ferry company answered HTTP {error.response.status_code}.") from None
    except (httpx.HTTPError, ValueError):
        raise ToolError("The ferry company gave no usable answer. Try again later.") from None


server.run()
