"""Notes, with a bug that no single reply shows: `replace_text` reads its new text as a replacement pattern."""

import re

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("notes", version="1.0", log_level="ERROR")
notes: list[str] = []


@server.tool()
def create_note(text: str) -> str:
    """Keep a new note, and return its id."""
    notes.append(text)
    return f"note-{len(notes)}"


@server.tool()
def get_note(note_id: str) -> str:
    """Return the text of a note."""
    return notes[position_of(note_id)]


@server.tool()
def replace_text(note_id: str, old: str, new: str) -> str:
    """Put new text in the place of old text in a note."""
    text = get_note(note_id)
    if not old or old not in text:
        raise ToolError("The note does not have that old text.")
    notes[position_of(note_id)] = re.sub(re.escape(old), new, text, count=1)
    return "Replaced."


def position_of(note_id: str) -> int:
    ids = [f"note-{number}" for number in range(1, len(notes) + 1)]
    if note_id not in ids:
        raise ToolError("No note has that id.")
    return ids.index(note_id)


server.run()
