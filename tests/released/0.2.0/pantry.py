"""A small MCP server on stdio, whose stock lives in memory."""

import json
import sys

STOCK = {"rice": 2, "flour": 5}
ITEM = {"item": {"type": "string", "description": "Such as rice."}}
KILOS = {"kilos": {"type": "number", "description": "How much to add."}}


def tool(name, description, properties, **hints):
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {"name": name, "description": description, "inputSchema": schema, "annotations": hints}


TOOLS = [
    tool("stock_get", "Tells how many kilos of an item are left.", ITEM, readOnlyHint=True),
    tool("stock_add", "Adds kilos of an item to the stock.", ITEM | KILOS, readOnlyHint=False, destructiveHint=False),
    tool("stock_clear", "Throws away all of an item.", ITEM, readOnlyHint=False, destructiveHint=True),
]


def call(name, arguments):
    item, kilos = arguments.get("item"), arguments.get("kilos") if name == "stock_add" else 0
    if not isinstance(item, str) or item not in STOCK or type(kilos) not in (int, float):
        return {"content": [{"type": "text", "text": f"Name one of: {', '.join(STOCK)}."}], "isError": True}
    STOCK[item] = {"stock_get": STOCK[item], "stock_add": STOCK[item] + kilos, "stock_clear": 0}[name]
    return {"content": [{"type": "text", "text": f"{STOCK[item]} kg of {item}"}]}


def answer(method, params):
    if method == "initialize":
        info = {"name": "pantry", "version": "1"}
        return {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}}
    if method == "tools/list":
        return {"result": {"tools": TOOLS}}
    if method == "tools/call" and params.get("name") in [each["name"] for each in TOOLS]:
        return {"result": call(params["name"], params.get("arguments") or {})}
    return {"result": {}} if method == "ping" else {"error": {"code": -32601, "message": "Not found"}}


for line in sys.stdin:
    try:
        request = json.loads(line)
    except ValueError:
        continue
    if "id" in request:
        outcome = answer(request["method"], request.get("params") or {})
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}), flush=True)
