"""A sound server on the official SDK: `sdk_library.py stdio|streamable-http|sse`. Over HTTP it prints its port.

A further argument `numbered` adds a prompt and a template that take numbers.
"""

import socket
import sys
from typing import Annotated

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp_types import ElicitRequest, ElicitRequestFormParams, InputRequiredResult
from pydantic import Field

server = MCPServer("library", version="2.1", instructions="Ask for books by title.", log_level="ERROR")
QUESTION = {"message": "Renew it?", "requested_schema": {"type": "object", "properties": {}}}
loans = []


@server.tool()
async def lend(title: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Title"})], context: Context) -> str:
    loans.append(title)
    for step in (1, 2):
        await context.report_progress(step, 2)
    return f"Loan {len(loans)} is {title}"


@server.tool()
async def renew(context: Context) -> str | InputRequiredResult:
    if context.protocol_version != "2026-07-28":
        return (await context.session.elicit_form(**QUESTION, related_request_id=context.request_id)).action
    if not context.client_capabilities.elicitation:
        return "nobody to ask"
    if context.input_responses:
        return context.input_responses["sure"].action
    return InputRequiredResult(input_requests={"sure": ElicitRequest(params=ElicitRequestFormParams(**QUESTION))})


@server.tool()
async def open_annex(context: Context) -> str:
    server.add_tool(lambda: "annex", name="annex")
    await context.session.send_tool_list_changed()
    return "open"


@server.resource("library://hours")
def hours() -> str:
    return "9 to 5"


@server.prompt()
def recommend() -> str:
    return "Recommend a book."


if "numbered" in sys.argv:

    @server.prompt()
    def review(year: int, pages: int = 2) -> str:
        return f"Review {year} in {pages} pages."

    @server.resource("library://shelves/{row}")
    def shelf(row: int) -> str:
        return f"Row {row}"


if sys.argv[1] == "stdio":
    server.run()
else:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    app = server.sse_app() if sys.argv[1] == "sse" else server.streamable_http_app()
    uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listener])
