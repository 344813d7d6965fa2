"""A sound server of both eras, which rules can bend: `kiosk.py [--http] [rules=JSON]`. Over HTTP it prints its port.

A rule applies to the messages that fit its `method`, `name` and `era` (`handshake` or `stateless`), but for the first
`after` of them. It gives an HTTP `status`, a `reply`, keys to `add` to the result, or says to `exit` or to `ask` on.
"""

import itertools
import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

RULES = next((json.loads(word.partition("=")[2]) for word in sys.argv if word.startswith("rules=")), [])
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
            if rule["after"] < 0:
                return rule
    return {}


def answer(message):
    """The HTTP status and the reply."""
    method, params = message["method"], message.get("params") or {}
    name = params.get("name") or params.get("uri") or ""
    is_stateless = "io.modelcontextprotocol/protocolVersion" in params.get("_meta", {})
    rule = rule_for({"method": method, "name": name, "era": "stateless" if is_stateless else "handshake"})
    if "exit" in rule:
        sys.exit(1)
    if "status" in rule or ("id" not in message and "reply" not in rule):
        return rule.get("status", 202), None
    if (result := RESULTS.get(f"{method} {name}".strip())) is None:
        outcome = NO_SUCH if name else NOT_FOUND
    else:
        common = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"} if is_stateless else {}
        outcome = {"result": result | common | rule.get("add", {})}
    if "ask" in rule and is_stateless:
        outcome = {"result": {"resultType": "input_required", "inputRequests": {"sure": QUESTION}}}
    elif "ask" in rule:
        outcome = ask_until_refused()
    return 200, {"jsonrpc": "2.0", "id": message.get("id")} | rule.get("reply", outcome)


def ask_until_refused():
    for number in itertools.count():
        print(json.dumps({"jsonrpc": "2.0", "id": f"ask-{number}"} | QUESTION), flush=True)
        if "error" in json.loads(sys.stdin.readline()):
            break
    return {"error": {"code": -32603, "message": "Internal error"}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["content-length"])))
        status, reply = (403, None) if self.headers["origin"] else answer(message)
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
        reply = answer(json.loads(line))[1]
    except ValueError:
        reply = {"jsonrpc": "2.0", "id": None, "error": {"code": -32700, "message": "Parse error"}}
    if reply:
        print(json.dumps(reply), flush=True)
