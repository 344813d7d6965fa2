"""A server of the stateless revision only, whose tools give what no earlier revision can hold."""

import json
import sys

LINK = {"type": "resource_link", "name": "plan", "uri": "file:///plan.txt"}
OUTPUTS = {
    "list": ({"type": "array"}, [1, 2], []),
    "spelt": ({"type": "array"}, [1, 2], [{"type": "text", "text": "[1,2]"}]),
    "zero": ({"type": "integer"}, 0, []),
    "record": ({"type": "object", "properties": {"any": True}}, {"any": 1}, [LINK]),
}
INPUT = {"type": "object", "properties": {"any": True}}


def result(method, params):
    if method == "tools/list":
        return {
            "tools": [{"name": name, "inputSchema": INPUT, "outputSchema": each[0]} for name, each in OUTPUTS.items()]
        }
    if method == "tools/call":
        _, value, content = OUTPUTS[params["name"]]
        return {"content": content, "structuredContent": value}
    return {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}


for request in map(json.loads, sys.stdin):
    if request["method"] == "initialize":
        outcome = {"error": {"code": -32022, "message": "Unsupported", "data": {"supported": ["2026-07-28"]}}}
    else:
        common = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        outcome = {"result": result(request["method"], request.get("params", {})) | common}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | outcome), flush=True)
