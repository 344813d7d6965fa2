"""A cafe's tabs, with a bug that takes three calls to reach. Set CAFE_FIXED=1 to mend it."""

import os
import uuid

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("cafe", version="1.0", log_level="ERROR")
PRICES = {"tea": 3, "coffee": 4, "water": 0 if os.environ.get("CAFE_FIXED") else None}
tabs: dict[str, list[str]] = {}


def drinks_on(tab_id: str) -> list[str]:
    if tab_id not in tabs:
        raise ToolError("No tab has that id.")
    return tabs[tab_id]


@server.tool()
def list_drinks() -> list[str]:
    """List the drinks on the menu."""
    return list(PRICES)


@server.tool()
def create_tab() -> str:
    """Open a tab, and return its id."""
    tab_id = uuid.uuid4().hex
    tabs[tab_id] = []
    return tab_id


@server.tool()
def add_drink(tab_id: str, drink: str) -> str:
    """Put a drink on a tab, and return the tab's id."""
    if drink not in PRICES:
        raise ToolError("That drink is not on the menu.")
    drinks_on(tab_id).append(drink)
    return tab_id


@server.tool()
def get_total(tab_id: str) -> int:
    """Add up what a tab costs."""
    return sum(PRICES[drink] for drink in drinks_on(tab_id))


server.run()
