"""The HTTP server, on loopback and in threads of its own, so that a script may block."""

import json
import sys
import threading
from dataclasses import replace
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from ghostlab_formats.agents.clis import Api
from ghostlab_formats.agents.models import ModelChoice, Provider
from ghostlab_models.scripted.exchange import ModelReply, ModelRequest, Script
from ghostlab_models.scripted.scripts import follow_directives
from ghostlab_models.scripted.wires import WIRES

KEY = "scripted-endpoint-key"
_ERROR_TYPES = {401: "authentication_error", 429: "rate_limit_error", 400: "invalid_request_error"}


class ScriptedEndpoint(ThreadingHTTPServer):
    """Answers OpenAI's and Anthropic's clients with whatever `script` returns. Use it in a `with` block."""

    request_queue_size = 256

    def __init__(self, script: Script = follow_directives, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.script = script
        self.requests: list[ModelRequest] = []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        # A client that was cancelled or killed hangs up before its answer.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    @property
    def env(self) -> dict[str, str]:
        return {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": KEY,
        }

    def provider(self, api: Api = "openai") -> Provider:
        return Provider(api=api, base_url=self.env[f"{api.upper()}_BASE_URL"], api_key=KEY)

    def choice(self, model: str = "scripted", api: Api = "openai", **settings: Any) -> ModelChoice:
        return ModelChoice(backend=api, model=model, provider=self.provider(api), **settings)

    def reply_to(self, request: ModelRequest) -> ModelReply:
        self.requests.append(request)
        answer = self.script(request)
        if not isinstance(answer, ModelReply):
            return ModelReply(answer if isinstance(answer, str) else json.dumps(answer))
        return replace(answer, calls=[call._replace(name=request.offered_name(call.name)) for call in answer.calls])


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedEndpoint
    protocol_version = "HTTP/1.1"  # Connections stay open, as a vendor's do.
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        (path, _, query), content = (
            self.path.partition("?"),
            self.rfile.read(int(self.headers.get("content-length", 0))),
        )
        if path not in WIRES:
            return self._refuse(ModelReply(f"This endpoint serves {', '.join(WIRES)}", status=HTTPStatus.NOT_FOUND))
        wire, headers = WIRES[path], {name.lower(): value for name, value in self.headers.items()}
        try:
            body = json.loads(content)
            request = ModelRequest(
                body["model"], list(wire.messages(body)), wire.tools(body), path, headers, body, query
            )
            reply = self.server.reply_to(request)
        except Exception as error:
            return self._refuse(
                ModelReply(f"The script or the request is wrong: {error!r}", status=HTTPStatus.BAD_REQUEST)
            )
        if reply.status != HTTPStatus.OK:
            return self._refuse(reply)
        whole = wire.whole(request.model, reply) | reply.overrides
        if body.get("stream"):
            return self._send(reply, "text/event-stream", wire.stream(whole))
        return self._send(reply, "application/json", json.dumps(whole))

    def log_message(self, *_: object, **__: object) -> None:
        """Requests are kept in `requests`, not printed."""

    def _refuse(self, reply: ModelReply) -> None:
        error = {"type": _ERROR_TYPES.get(reply.status, "api_error"), "message": reply.text or "scripted failure"}
        self._send(reply, "application/json", json.dumps({"type": "error", "error": error}))

    def _send(self, reply: ModelReply, content_type: str, text: str) -> None:
        content = text.encode()
        self.send_response(reply.status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(content)))
        if reply.retry_after is not None:
            self.send_header("retry-after", f"{reply.retry_after:g}")
        self.end_headers()
        self.wfile.write(content)
