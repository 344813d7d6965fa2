"""What the official clients make of a server that gives fixed results."""

import json
import subprocess
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
from mcp import Client
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter


async def _first_tool(client):
    return (await client.list_tools()).tools[0]


_ASK = {
    "tools/list": _first_tool,
    "resources/list": lambda client: client.list_resources(),
    "resources/templates/list": lambda client: client.list_resource_templates(),
    "prompts/list": lambda client: client.list_prompts(),
    "tools/call": lambda client: client.call_tool("a", {}),
    "prompts/get": lambda client: client.get_prompt("a"),
    "resources/read": lambda client: client.read_resource("file:///a"),
}


async def objections(cases):
    """For each `{"method": ..., "results": {method: result}}`, what each client that refuses it says."""
    script = Path(__file__).with_suffix(".mjs")
    in_typescript = json.loads(subprocess.check_output(["node", script], input=json.dumps(cases).encode()))
    everyone = [
        said | {"Python": await python_objection(answering(case["results"]), case["method"])}
        for case, said in zip(cases, in_typescript, strict=True)
    ]
    return [{client: why for client, why in said.items() if why} for said in everyone]


async def python_objection(server, method=""):
    """With the client's default settings."""
    try:
        async with Client(server) as client:
            if method in _ASK:
                await _ASK[method](client)
    except Exception as error:
        return repr(error)
    return ""


@asynccontextmanager
async def answering(results):
    to_client, incoming = anyio.create_memory_object_stream(8)
    outgoing, from_client = anyio.create_memory_object_stream(8)

    async def serve():
        async for sent in from_client:
            if hasattr(request := sent.message, "id"):
                refusal = {"error": {"code": -32601, "message": "No"}}
                outcome = {"result": results[request.method]} if request.method in results else refusal
                reply = json.dumps({"jsonrpc": "2.0", "id": request.id} | outcome)
                await to_client.send(SessionMessage(jsonrpc_message_adapter.validate_json(reply)))

    async with to_client, incoming, outgoing, from_client, anyio.create_task_group() as tasks:
        tasks.start_soon(serve)
        yield incoming, outgoing
        tasks.cancel_scope.cancel()
