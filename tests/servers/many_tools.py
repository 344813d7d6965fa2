"""A sound stdio server with as many tools as its argument says. It answers at once, so that a client's cost shows."""

import json
import sys

TOOLS = [
    {
        "name": f"get_item_{number}",
        "description": f"Looks up one item on shelf {number} by its name, and returns how many are in stock.",
        "inputSchema": {
            "type": "object",
            "properties": {"name": {"type": "string", "description": "The name of the item, such as rice."}},
            "required": ["name"],
        },
        "annotations": {"readOnlyHint": True},
    }
    for number in range(int(sys.argv[1]))
]
NAMES = {tool["name"] for tool in TOOLS}
GREETING = {
    "protocolVersion": "2025-06-18",
    "capabilities": {"tools": {}},
    "serverInfo": {"name": "shelves", "version": "1"},
}


def call(name=None, arguments=None, **_):
    if name not in NAMES:
        return {"error": {"code": -32602, "message": f"There is no tool {name}."}}
    is_valid = isinstance(arguments, dict) and isinstance(arguments.get("name"), str)
    text = "3 in stock" if is_valid else "The argument `name` is required, and must be a string."
    return {"result": {"content": [{"type": "text", "text": text}], "isError": not is_valid}}


def answer(method, params):
    if method == "tools/call":
        return call(**params)
    results = {"initialize": GREETING, "tools/list": {"tools": TOOLS}, "ping": {}}
    if method in results:
        return {"result": results[method]}
    return {"error": {"code": -32601, "message": f"There is no method {method}."}}


for line in sys.stdin:
    try:
        request = json.loads(line)
    except ValueError:
        continue
    if "id" in request:
        reply = answer(request["method"], request.get("params") or {})
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
