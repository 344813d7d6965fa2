"""A sound server of both eras, which rules can bend: `kiosk.py [--http] [rules=JSON] [skips=JSON]`.

Over HTTP it prints its port. `skips` names the checks of 2026-07-28 that it leaves out, or is "all".

A rule applies to the messages that fit its `method`, `name`, `era` (`handshake` or `stateless`), `task` (whether one
is asked for) and `action` (of the answer that they carry), but for the first `after`, and at most `times` times.
It gives an HTTP `status`, a `reply`, keys to `add` to the result, or says to `exit` or to `ask` on. Over stdio it may
`send` messages before the reply and `then` after it, with "$TOKEN" for the progress token and "$ID" for the id.
"""

import base64
import itertools
import json
import math
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SETTINGS = {name: json.loads(value) for name, _, value in (word.partition("=") for word in sys.argv[1:]) if value}
RULES, SKIPS = SETTINGS.get("rules", []), SETTINGS.get("skips", [])
VERSION, CLIENT = "io.modelcontextprotocol/protocolVersion", "io.modelcontextprotocol/clientCapabilities"
NOT_FOUND = {"error": {"code": -32601, "message": "Method not found"}}
NO_SUCH = {"error": {"code": -32602, "message": "There is no such item."}}
CAPABILITIES = {"tools": {}, "resources": {}, "prompts": {}}
INFO = {"name": "kiosk", "version": "1"}
TOOL = {
    "name": "get_headline",
    "description": "Gives the headline of today's paper.",
    "inputSchema": {"type": "object", "properties": {}},
    "annotations": {"readOnlyHint": True},
}
QUESTION = {"method": "elicitation/create", "params": {"message": "Sure?", "requestedSchema": {"type": "object"}}}
TEXT = {"type": "text", "text": "Harbour reopens"}
RESULTS = {
    "initialize": {"protocolVersion": "2025-11-25", "capabilities": CAPABILITIES, "serverInfo": INFO},
    "server/discover": {"supportedVersions": ["2026-07-28"], "capabilities": CAPABILITIES},
    "ping": {},
    "tools/list": {"tools": [TOOL]},
    "resources/list": {"resources": [{"uri": f"kiosk://{name}", "name": name} for name in ("hours", "prices")]},
    "resources/templates/list": {"resourceTemplates": []},
    "prompts/list": {"prompts": [{"name": "sum_up"}]},
    "tools/call get_headline": {"content": [TEXT]},
    "resources/read kiosk://hours": {"contents": [{"uri": "kiosk://hours", "text": "6 to 6"}]},
    "resources/read kiosk://prices": {"contents": [{"uri": "kiosk://prices", "text": "2 each"}]},
    "prompts/get sum_up": {"messages": [{"role": "user", "content": TEXT}]},
}


def rule_for(facts):
    for rule in RULES:
        if all(rule.get(key, value) == value for key, value in facts.items()):
            rule["after"] = rule.get("after", 0) - 1
            if 0 < -rule["after"] <= rule.get("times", math.inf):
                return rule
    return {}


def checks(name):
    return SKIPS != "all" and name not in SKIPS


def decoded(header):
    if header and header.startswith("=?base64?") and checks("base64"):
        try:
            return base64.b64decode(header[9:-2], validate=True).decode()
        except ValueError:
            return None
    return header


def objection(message, headers):
    """The error that a stateless request is refused with."""
    params = message.get("params") or {}
    meta = params.get("_meta", {})
    if checks("meta") and not meta.keys() >= {VERSION, CLIENT}:
        return {"code": -32602, "message": "The _meta is incomplete."}
    mirrored = {
        "mcp-protocol-version": meta.get(VERSION),
        "mcp-method": message["method"],
        "mcp-name": params.get("name") or params.get("uri") or params.get("taskId"),
        "mcp-param-paper": params.get("arguments", {}).get("paper"),
    }
    for header, value in mirrored.items() if headers else ():
        if checks(header) and value is not None and decoded(headers[header]) != value:
            return {"code": -32020, "message": f"{header} does not match."}
    if checks("version") and meta.get(VERSION, "2026-07-28") != "2026-07-28":
        data = {"supported": ["2026-07-28"], "requested": meta[VERSION]}
        return {"code": -32022, "message": "Unsupported version", "data": data if checks("data") else {}}
    if "clientInfo" in SKIPS and "io.modelcontextprotocol/clientInfo" not in meta:
        return {"code": -32602, "message": "Who is asking?"}
    return None


def send(messages, request):
    token = (request.get("params") or {}).get("_meta", {}).get("progressToken")
    for message in messages:
        text = json.dumps({"jsonrpc": "2.0"} | message)
        print(text.replace('"$TOKEN"', json.dumps(token)).replace('"$ID"', json.dumps(request["id"])), flush=True)


def answer(message, headers=None):
    """The HTTP status and the reply."""
    method, params = message["method"], message.get("params") or {}
    name = params.get("name") or params.get("uri") or ""
    is_stateless = bool(params.get("_meta", {}).keys() & {VERSION, CLIENT})
    is_stateless |= bool(headers) and headers["mcp-protocol-version"] == "2026-07-28"
    if is_stateless and "id" in message and (error := objection(message, headers)):
        if "gateway" in SKIPS and error["code"] == -32020:  # What refuses headers in front of it speaks no JSON-RPC.
            return 400, None
        request_id = message["id"] if checks("id") else None
        return 400 if checks("status") else 200, {"jsonrpc": "2.0", "id": request_id, "error": error}
    action = next((each.get("action") for each in params.get("inputResponses", {}).values()), None)
    era = "stateless" if is_stateless else "handshake"
    rule = rule_for({"method": method, "name": name, "era": era, "task": "task" in params, "action": action})
    send(rule.get("send", []), message)
    if "then" in rule:
        send([{"id": "$ID"} | rule["reply"], *rule["then"]], message)
    if "then" in rule or rule.get("reply") == {}:
        return 202, None
    if "exit" in rule:
        sys.exit(1)
    if "status" in rule or ("id" not in message and "reply" not in rule):
        return rule.get("status", 202), None
    if (result := RESULTS.get(f"{method} {name}".strip())) is None:
        outcome = NO_SUCH if name or "taskId" in params else NOT_FOUND
    else:
        common = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"} if is_stateless else {}
        outcome = {"result": result | common | rule.get("add", {})}
    if "ask" in rule and is_stateless:
        outcome = {"result": {"resultType": "input_required", "inputRequests": {"sure": QUESTION}}}
    elif "ask" in rule:
        outcome = ask_until_refused()
    outcome = rule.get("reply", outcome)
    status = 404 if outcome == NOT_FOUND and is_stateless and checks("404") else 200
    return status, {"jsonrpc": "2.0", "id": message.get("id")} | outcome


def ask_until_refused():
    for number in itertools.count():
        print(json.dumps({"jsonrpc": "2.0", "id": f"ask-{number}"} | QUESTION), flush=True)
        if "error" in json.loads(sys.stdin.readline()):
            break
    return {"error": {"code": -32603, "message": "Internal error"}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["content-length"])))
        status, reply = (403, None) if self.headers["origin"] else answer(message, self.headers)
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode() if reply else b"")

    def log_message(self, *_):
        pass


if "--http" in sys.argv:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()
for line in sys.stdin:
    try:
        message = json.loads(line)
        reply = answer(message)[1] if "method" in message else None
    except ValueError:
        reply = {"jsonrpc": "2.0", "id": None, "error": {"code": -32700, "message": "Parse error"}}
    if reply:
        print(json.dumps(reply), flush=True)
