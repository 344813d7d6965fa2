"""An MCP server behind OAuth or a fixed key, with its authorization server. It runs in a thread of the test.

The authorization server consents by itself, checks PKCE, and takes each refresh token once.
"""

import base64
import hashlib
import json
import secrets
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

KEY = "sk_live_4f9a1c77e0b2d3886a5c"
CLIENT = ("robot", "c0ffee-5ecret-of-the-r0bot")
READS = {"readOnlyHint": True}
TOOLS = [
    {
        "name": name,
        "description": description,
        "inputSchema": {"type": "object", "properties": {}, "additionalProperties": False},
        "annotations": hints,
    }
    for name, description, hints in (
        ("get_hours", "Gives the hours at which the vault is open.", READS),
        ("get_balance", "Gives the balance of the user's account.", READS),
        ("add_coin", "Puts one coin into the user's account.", {"readOnlyHint": False, "destructiveHint": False}),
    )
]
ANSWERS = {"get_hours": "Nine to five, on weekdays.", "get_balance": "The account holds 12 coins.", "add_coin": "Done."}


@dataclass
class Vault:
    """Its fields may be changed while it runs."""

    has_oauth: bool = True
    public: tuple = ()
    """Methods and tools that are served to anyone."""
    unchecked: tuple = ()
    """Methods and tools for which any token will do, or `*`."""
    refusal: object = 401
    """An HTTP status, `error` for a tool's error, or a text that poses as a success."""
    challenge: str | None = None
    trusts_sessions: bool | str = False
    """With `bare`, only in requests with no token."""
    has_sessions: bool = True
    answer_for: object = None
    """Makes the answer of every tool from whether the token is valid."""
    scope_refusal: tuple = (403, 'Bearer error="insufficient_scope", scope="{}"')
    resource_metadata: dict | None = field(default_factory=dict)
    issuer_metadata: dict | None = field(default_factory=dict)
    """Changes to the sound documents. None removes a key, or the document."""
    token_seconds: int = 3600
    uses_of_first_token: int | None = None
    renews: bool = True
    renewal_seconds: float = 0
    scopes_needed: dict = field(default_factory=dict)
    echoes_token: bool = False
    redirect: str = ""

    def __post_init__(self):
        self.tokens, self.refresh_tokens, self.codes, self.sessions = {}, {}, {}, set()
        self.grants, self.calls, self.seen, self.secrets = [], [], [], []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.vault = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.origin}/mcp"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def issue(self, scope, *, is_renewable):
        reply = {"access_token": secrets.token_hex(16), "token_type": "Bearer", "expires_in": self.token_seconds}
        self.tokens[reply["access_token"]] = {"scope": scope, "uses": 0, "ends": time.time() + self.token_seconds}
        if is_renewable:
            reply["refresh_token"] = secrets.token_hex(16)
            self.refresh_tokens[reply["refresh_token"]] = scope
        self.secrets += [value for name, value in reply.items() if name.endswith("_token")]
        return reply | {"scope": scope}

    def accepts(self, token):
        if token not in self.tokens:
            return token == KEY
        known = self.tokens[token]
        known["uses"] += 1
        is_used_up = token == self.secrets[0] and known["uses"] > (self.uses_of_first_token or known["uses"])
        return time.time() < known["ends"] and not is_used_up

    def document(self, path):
        if path == "/.well-known/oauth-protected-resource/mcp":
            sound = {"resource": self.url, "authorization_servers": [self.origin], "scopes_supported": ["read"]}
            changes = self.resource_metadata
        elif path == "/.well-known/oauth-authorization-server":
            names = {"authorization": "authorize", "token": "token", "registration": "register", "revocation": "revoke"}
            sound = {f"{name}_endpoint": f"{self.origin}/{path}" for name, path in names.items()}
            sound |= {"issuer": self.origin, "code_challenge_methods_supported": ["S256"]}
            changes = self.issuer_metadata
        else:
            return None
        if changes is None or not self.has_oauth:
            return None
        return {key: value for key, value in (sound | changes).items() if value is not None}


class _Handler(BaseHTTPRequestHandler):
    @property
    def vault(self):
        return self.server.vault

    def do_GET(self):
        url = urlsplit(self.path)
        if url.path == "/authorize":
            asked = dict(parse_qsl(url.query))
            self.vault.codes[code := secrets.token_hex(8)] = asked
            answer = urlencode({"code": code, "state": asked["state"]})
            self.reply(302, headers={"location": f"{asked['redirect_uri']}?{answer}"})
        elif document := self.vault.document(url.path):
            self.reply(200, document)
        else:
            self.reply(405 if url.path == "/mcp" else 404)

    def do_DELETE(self):
        self.vault.sessions.discard(self.headers["mcp-session-id"])
        self.reply(200)

    def do_POST(self):
        body, path = self.rfile.read(int(self.headers["content-length"])).decode(), urlsplit(self.path).path
        self.vault.seen.append(self.headers["authorization"])
        if path == "/mcp" and self.vault.redirect:
            self.reply(307, headers={"location": self.vault.redirect})
        elif path == "/mcp":
            self.serve(json.loads(body))
        elif path == "/register" and self.vault.has_oauth:
            self.reply(201, json.loads(body) | {"client_id": "registered", "token_endpoint_auth_method": "none"})
        elif path == "/token":
            tokens = self.grant(dict(parse_qsl(body)))
            self.reply(200 if tokens else 400, tokens or {"error": "invalid_grant"})
        elif path == "/revoke":
            for tokens in (self.vault.tokens, self.vault.refresh_tokens):
                tokens.pop(dict(parse_qsl(body))["token"], None)
            self.reply(200)
        else:
            self.reply(404)

    def grant(self, form):
        vault = self.vault
        vault.grants.append(form["grant_type"])
        is_the_robot = self.headers["authorization"] == f"Basic {base64.b64encode(':'.join(CLIENT).encode()).decode()}"
        if form.get("resource") != vault.url or not (is_the_robot or form.get("client_id") == "registered"):
            return None
        if form["grant_type"] == "client_credentials" and is_the_robot:
            return vault.issue(form.get("scope", ""), is_renewable=False)
        if form["grant_type"] == "refresh_token" and vault.renews and form["refresh_token"] in vault.refresh_tokens:
            time.sleep(vault.renewal_seconds)
            return vault.issue(vault.refresh_tokens.pop(form["refresh_token"]), is_renewable=True)
        asked = vault.codes.pop(form.get("code"), None)
        proof = base64.urlsafe_b64encode(hashlib.sha256(form.get("code_verifier", "").encode()).digest())
        if asked and asked["code_challenge"] == proof.decode().rstrip("="):
            return vault.issue(asked.get("scope", ""), is_renewable=True)
        return None

    def serve(self, request):
        vault, method, session = self.vault, request["method"], self.headers["mcp-session-id"]
        name = request.get("params", {}).get("name", "")
        token = (self.headers["authorization"] or "").removeprefix("Bearer ")
        token = token or self.headers["x-api-key"] or dict(parse_qsl(urlsplit(self.path).query)).get("api_key")
        names = {"*", method, name, *["greeting"] * (method.startswith(("initialize", "notifications", "ping")))}
        is_valid = vault.accepts(token)
        is_let_in = is_valid or names & {*vault.public, *(vault.unchecked if token else ())}
        needed = vault.scopes_needed.get(name)
        is_trusted = (
            session in vault.sessions and vault.trusts_sessions and not (token and vault.trusts_sessions == "bare")
        )
        if self.headers["origin"]:
            self.reply(403)
        elif not (is_let_in or is_trusted):
            self.refuse(request)
        elif needed and needed not in vault.tokens[token]["scope"].split():
            self.reply(vault.scope_refusal[0], headers={"www-authenticate": vault.scope_refusal[1].format(needed)})
        elif method == "initialize":
            vault.sessions.add(session := secrets.token_hex(8))
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "vault", "version": "1"}}
            headers = {"mcp-session-id": session} if vault.has_sessions else {}
            self.answer(request, {"result": about | {"protocolVersion": "2025-11-25"}}, headers)
        elif vault.has_sessions and session not in vault.sessions:
            self.reply(404 if session else 400)
        elif "id" not in request:
            self.reply(202)
        else:
            vault.calls += [(name, is_valid)] * (name in ANSWERS)
            self.answer(request, self.outcome(method, name, token))

    def outcome(self, method, name, token):
        if method == "tools/call" and name in ANSWERS and self.vault.answer_for:
            return _text(self.vault.answer_for(token == KEY))
        if method == "tools/call" and name in ANSWERS:
            return _text(ANSWERS[name] + f" Your token is {token}." * self.vault.echoes_token)
        results = {"ping": {}, "tools/list": {"tools": TOOLS}}
        error = {"code": -32602 if method == "tools/call" else -32601, "message": "There is no such thing."}
        return {"result": results[method]} if method in results else {"error": error}

    def refuse(self, request):
        vault = self.vault
        if isinstance(vault.refusal, str):
            self.answer(request, _text(vault.refusal, isError=vault.refusal == "error"))
            return
        named = f' resource_metadata="{vault.origin}/.well-known/oauth-protected-resource/mcp"' * vault.has_oauth
        challenge = f"Bearer{named}" if vault.challenge is None else vault.challenge
        self.reply(vault.refusal, headers={"www-authenticate": challenge} if challenge else {})

    def answer(self, request, outcome, headers=None):
        self.reply(200, {"jsonrpc": "2.0", "id": request.get("id")} | outcome, headers)

    def reply(self, status, body=None, headers=None):
        self.send_response(status)
        for name, value in ({"content-type": "application/json"} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if body is None else json.dumps(body).encode())

    def log_message(self, *_):
        pass


def _text(text, **more):
    return {"result": {"content": [{"type": "text", "text": text}], **more}}
