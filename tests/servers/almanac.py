"""A server of one file and no dependency, to be bundled. `get_settings` tells how it was started."""

import json
import os
import sys

HINTS = {"readOnlyHint": True, "destructiveHint": False, "openWorldHint": False}
ANSWERS = {
    "get_season": lambda: "winter",
    "get_settings": lambda: json.dumps({"arguments": sys.argv[1:], "key": os.environ.get("LICENCE", "")}),
}
TOOLS = [
    {
        "name": name,
        "description": f"Returns the almanac's {name[4:]}, as one line of text.",
        "inputSchema": {"type": "object", "properties": {}},
        "annotations": HINTS,
    }
    for name in ANSWERS
]


def answer(method, params):
    if method == "initialize":
        info = {"name": "almanac", "version": "1.0.0"}
        return {"result": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info}}
    if method == "tools/call" and params.get("name") in ANSWERS:
        return {"result": {"content": [{"type": "text", "text": ANSWERS[params["name"]]()}]}}
    if method in ("ping", "tools/list"):
        return {"result": {"tools": TOOLS} if method == "tools/list" else {}}
    return {"error": {"code": -32602 if method == "tools/call" else -32601, "message": "There is no such thing."}}


for line in sys.stdin:
    try:
        request = json.loads(line)
    except ValueError:
        continue
    if "id" in request:
        reply = answer(request["method"], request.get("params", {}))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | reply), flush=True)
