"""A server that sends whatever frames it is told to, on stdio or (with --http) on a port that it prints.

    frames.py [--http] [QUIRK[=JSON] ...]

The tool `raw` writes its `text` as it is, with $ID for the request's id. The tool `give` returns its `result`.
"""

import json
import os
import signal
import sys
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

QUIRKS = {name: json.loads(value or "true") for name, _, value in (word.partition("=") for word in sys.argv[1:])}
TOOLS = [{"name": name, "inputSchema": {"type": "object"}} for name in ("raw", "give", "exit", "sleep", "pid")]
NOT_FOUND = {"error": {"code": -32601, "message": "Method not found"}}


def text(value):
    return {"result": {"content": [{"type": "text", "text": str(value)}]}}


def call(name, arguments):
    if name == "exit":
        print("the last words", file=sys.stderr, flush=True)
        os._exit(3)
    if name == "sleep":
        time.sleep(arguments["seconds"])
    if name == "late":
        next(sys.stdin)  # The client's word that it has given up.
    if name == "log":
        print("a line of the log\n" * arguments["lines"], file=sys.stderr, flush=True)
    if name == "large":
        return text("x" * arguments["bytes"])
    while name == "flood":
        print("flood")
    return {"result": arguments["result"]} if name == "give" else text(os.getpid())


def answer(method, params):
    if "stateless" in QUIRKS:
        versions = ["2026-07-28"]
        if method == "initialize":
            return {"error": {"code": -32022, "message": "Unsupported", "data": {"supported": versions}}}
        common = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        return {"result": {"supportedVersions": versions, "capabilities": {}} | common}
    if method == "initialize":
        agreed = QUIRKS.get("revision", params["protocolVersion"])
        capabilities = QUIRKS.get("capabilities", {"tools": {}})
        info = {"name": "frames", "version": "1"}
        return {"result": {"protocolVersion": agreed, "capabilities": capabilities, "serverInfo": info}}
    if method == "ping" and "no_ping" not in QUIRKS:
        return {"result": {}}
    if method == "tools/list":
        return QUIRKS.get("pages", {"first": {"result": {"tools": TOOLS}}})[params.get("cursor", "first")]
    if method == "tools/call":
        return call(params["name"], params["arguments"])
    if "dies_of_unknown" in QUIRKS:
        os._exit(1)
    return {"result": {}} if "answers_anything" in QUIRKS else NOT_FOUND


def frame(request):
    params = request.get("params", {})
    if "needs_params" in QUIRKS and request["method"] == "tools/list":
        params = request["params"]
    if params.get("name") == "raw":
        return params["arguments"]["text"].replace("$ID", str(request["id"])).encode("latin-1")
    return json.dumps({"jsonrpc": "2.0", "id": request["id"]} | answer(request["method"], params)).encode() + b"\n"


def take_bad_line(way):
    if way == "exit":
        sys.exit(1)
    if way == "complain":
        print("That is not JSON")
        print(json.dumps({"jsonrpc": "2.0", "id": None, "error": {"code": -32700, "message": "Parse error"}}))


def serve_stdio():
    if "ignores_sigterm" in QUIRKS:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    print(QUIRKS.get("banner", ""), end="", flush=True)
    for line in sys.stdin:
        try:
            request = json.loads(line)
        except ValueError:
            take_bad_line(QUIRKS.get("bad_line", "skip"))
            continue
        if "method" in request and "id" in request:
            sys.stdout.buffer.write(frame(request))
        elif "answers_notifications" in QUIRKS:
            print(json.dumps({"jsonrpc": "2.0", "id": None} | NOT_FOUND))
        sys.stdout.flush()
    time.sleep(QUIRKS.get("lingers", 0))
    sys.exit(QUIRKS.get("exit_code", 0))


class Handler(BaseHTTPRequestHandler):
    sessions = set()  # noqa: RUF012
    ended = set()  # noqa: RUF012
    held = b""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        session = self.headers["mcp-session-id"]
        if self.path != "/mcp":
            self.reply(307, headers={"location": QUIRKS.get("redirect", "/mcp")})
        elif self.headers["x-key"] != QUIRKS.get("key"):
            self.reply(401)
        elif (origin := self.headers["origin"]) and not origin.startswith(QUIRKS.get("origin", "http://own.invalid")):
            self.reply(403)
        elif request["method"] == "initialize":
            self.sessions.add(session := uuid.uuid4().hex)
            self.reply(200, frame(request), {"mcp-session-id": session})
        elif session not in self.sessions:
            self.reply(QUIRKS.get("expired" if session in self.ended else "unknown", 404))
        elif "id" not in request:
            self.reply(QUIRKS.get("notified", 202), QUIRKS.get("notified_body", "").encode())
        else:
            self.serve(request, request.get("params", {}).get("name"))

    def serve(self, request, tool):
        if tool == "forget":
            self.sessions.clear()
        if tool == "later":
            Handler.held = frame(request)
            self.reply(200, b"id: 7\nretry: 10\ndata:\n\n", {"content-type": "text/event-stream"})
        else:
            kind = request["params"]["arguments"].get("type") if tool == "raw" else None
            self.reply(200, frame(request), {"content-type": kind} if kind else {})

    def do_GET(self):
        if self.headers["last-event-id"] == "7":
            self.reply(200, b"data: " + self.held + b"\n", {"content-type": "text/event-stream"})
        elif "endpoint" in QUIRKS:
            event = f"event: endpoint\ndata: {QUIRKS['endpoint']}\n\n"
            self.reply(200, event.encode(), {"content-type": "text/event-stream"})
        else:
            self.reply(405)

    def do_DELETE(self):
        if "no_delete" in QUIRKS:
            self.reply(405)
            return
        self.ended.add(self.headers["mcp-session-id"])
        if "keeps_sessions" not in QUIRKS:
            self.sessions.discard(self.headers["mcp-session-id"])
        self.reply(200)

    def reply(self, status, body=b"", headers=None):
        self.send_response(status)
        for name, value in ({"content-type": "application/json"} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


if "--http" in QUIRKS:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()
else:
    serve_stdio()
