"""The answer to a call that a program made itself, as a test does through the pytest plugin."""

import json
from typing import Any

from pydantic import Field

from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.document import Document, JsonObject

NEXT_CALL = "next_call"
"""The action with which the lab asks for the next step. An answer of null stops the server."""
ANSWER_FILE = "answer.json"


class ToolResult(Document):
    text: str
    """Its text blocks, or the message of a JSON-RPC error."""
    is_error: bool
    raw: JsonObject | None = Field(default=None, repr=False)
    """The `result` as the server sent it."""
    findings: list[Finding] = Field(default_factory=list, repr=False)

    @property
    def data(self) -> Any:
        """The structured content, else the text as JSON, else None."""
        structured, written = (self.raw or {}).get("structuredContent"), _json_in(self.text)
        if isinstance(structured, dict) and structured.keys() == {"result"} and structured != written:
            # Python's SDK wraps so what a tool returns that is not an object.
            structured = structured["result"]
            if isinstance(structured, str) and isinstance(written, dict | list):
                return written
        return written if structured is None else structured


def _json_in(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
