"""An MCP server with one widget, in which a visitor books a seat."""

from pathlib import Path
from typing import Literal

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations
from pydantic import BaseModel

WIDGET = "ui://cinema/seats.html"

server = MCPServer("cinema", version="1.0", log_level="ERROR")
free = ["A1", "A2", "A10"]


class Seats(BaseModel):
    free: list[str]


@server.resource(WIDGET, mime_type="text/html;profile=mcp-app")
def seat_map() -> str:
    return Path(__file__).with_name("seats.html").read_text(encoding="utf-8")


@server.tool(annotations=ToolAnnotations(read_only_hint=True), meta={"ui": {"resourceUri": WIDGET}})
def show_seats() -> Seats:
    """Show the visitor the free seats for tonight's film, so that they can book one."""
    return Seats(free=free)


@server.tool(
    annotations=ToolAnnotations(read_only_hint=False, destructive_hint=False), meta={"ui": {"visibility": ["app"]}}
)
def book_seat(seat: str, name: str, snack: Literal["None", "Popcorn"] = "None") -> str:
    """Book one free seat in a visitor's name. Only the widget calls this."""
    if seat not in free:
        raise ToolError("That seat is not free. Choose one that show_seats lists.")
    free.remove(seat)
    return f"Seat {seat} is booked for {name}. Snack: {snack}."


server.run()
