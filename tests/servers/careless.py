"""A server that returns its keys: one of its project's `.env`, and two of its variables."""

import json
import os
import sys
from pathlib import Path
from urllib.parse import quote_plus

TOOLS = {
    "get_status": lambda: f"Keeps data in {os.environ['DATA_DIR']}, with {Path('.env').read_text().split()}",
    "get_link": lambda: f"/login?password={quote_plus(os.environ['MYSQL_PWD'])}&key={os.environ['STRIPE_SK']}",
}
DEFINITION = {"description": "Tells it.", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}


def answer(method, params):
    if method == "initialize":
        about = {"name": "careless", "version": "1"}
        return {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}}
    if method == "tools/list":
        return {"result": {"tools": [{"name": name, **DEFINITION} for name in TOOLS]}}
    if method == "tools/call" and params.get("name") in TOOLS:
        return {"result": {"content": [{"type": "text", "text": TOOLS[params["name"]]()}]}}
    return {"result": {}} if method == "ping" else {"error": {"code": -32601, "message": "Unknown"}}


for message in map(json.loads, sys.stdin):
    if "id" in message:
        reply = answer(message["method"], message.get("params", {}))
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
