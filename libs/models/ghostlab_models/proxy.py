"""The model proxy. A program in a sandbox holds a pass that works only here, and the real key stays outside."""

import asyncio
import json
import secrets
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from http import HTTPStatus

import aiohttp
from aiohttp import web

from ghostlab_formats.agents.models import ModelChoice, Role
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import GhostlabError
from ghostlab_mcp.loopback import serve_application
from ghostlab_models.backoff import Backoff, retry_after_in
from ghostlab_models.endpoint import Endpoint, find_endpoint
from ghostlab_models.errors import ModelUnavailableError, is_transient, providers_words
from ghostlab_models.meter import Meter
from ghostlab_models.settings import ModelSettings
from ghostlab_models.token_counts import read_usage
from ghostlab_runtime.span_content import record_content
from ghostlab_runtime.work import Work
from ghostlab_sandbox import Process, Sandbox

_PATHS = {
    "openai": ("/v1/chat/completions", "/v1/responses", "/v1/responses/compact"),
    "anthropic": ("/v1/messages", "/v1/messages/count_tokens"),
}
_PASSED_HEADERS = ("accept", "user-agent", "anthropic-version", "anthropic-beta", "openai-beta")
_LARGEST_BODY = 64 * 2**20


class ModelProxy:
    """It retries on the program's behalf, so that all agents back off as one and every token is counted."""

    url: str
    """Inside the sandbox, without `/v1`."""

    def __init__(
        self, work: Work, choice: ModelChoice, meter: Meter, endpoint: Endpoint, http: aiohttp.ClientSession
    ) -> None:
        self.endpoint = endpoint
        self.meter = meter
        self.key = f"ghostlab-{secrets.token_hex(16)}"
        self.halted = asyncio.Event()
        """Set when asking again cannot help, and so the program should be stopped."""
        self.failure: GhostlabError | None = None
        """Why the last request failed, if it did."""
        self._work = work
        self._choice = choice
        self._http = http
        self._backoff = Backoff(work, endpoint.quota, ModelSettings.from_environment())

    @property
    def env(self) -> dict[str, str]:
        """The usual variables of the provider's own clients."""
        api = self.endpoint.api
        return {
            f"{api.upper()}_BASE_URL": f"{self.url}/v1" if api == "openai" else self.url,
            f"{api.upper()}_API_KEY": self.key,
        }

    @asynccontextmanager
    async def supervising(self, process: Process) -> AsyncIterator[None]:
        """Kills the process once the proxy halts. Left alone, some CLIs retry a rejected key for minutes."""

        async def kill_at_halt() -> None:
            await self.halted.wait()
            process.send_signal(signal.SIGKILL)

        watching = asyncio.create_task(kill_at_halt())
        try:
            yield
        finally:
            watching.cancel()

    async def answer(self, request: web.Request) -> web.Response:
        offered = request.headers.get("x-api-key") or request.headers.get("authorization", "").removeprefix("Bearer ")
        if not secrets.compare_digest(offered.encode(errors="replace"), self.key.encode()):
            return _refusal(HTTPStatus.UNAUTHORIZED, "This is not the key that the lab gave you.")
        try:
            body = json.loads(await request.read())
        except (ValueError, RecursionError):
            body = None
        if not isinstance(body, dict) or not isinstance(body.get("model"), str):
            return _refusal(HTTPStatus.BAD_REQUEST, "The request must be a JSON object that names a `model`.")
        if request.path == "/v1/chat/completions" and body.get("stream"):
            body["stream_options"] = {"include_usage": True}
        return await self._relay(request, body)

    async def _relay(self, request: web.Request, body: JsonObject) -> web.Response:
        if not self.halted.is_set():
            try:
                return await self._backoff.attempt(partial(self._forward, request, body))
            except GhostlabError as error:
                self.failure = error
                self.halted.set()
        return _refusal(HTTPStatus.BAD_REQUEST, str(self.failure))

    async def _forward(self, request: web.Request, body: JsonObject) -> web.Response:
        if request.path.endswith("/count_tokens"):
            return await self._ask_provider(request, body)
        async with self.meter.request(body["model"]) as metered:
            record_content(metered.span, "ghostlab.model.request", lambda: body)
            response = await self._ask_provider(request, body)
            record_content(metered.span, "ghostlab.model.response", lambda: response.text)
            self.failure = None if response.status == HTTPStatus.OK else self._refused(response.status, response.text)
            if self.failure is None:
                read_usage(response.text or "", metered)
        return response

    async def _ask_provider(self, request: web.Request, body: JsonObject) -> web.Response:
        """The whole answer is read before any is passed on, so that one which breaks off can be asked for again."""
        endpoint = self.endpoint
        path = request.path.removeprefix("/v1") if endpoint.api == "openai" else request.path
        headers = {name: request.headers[name] for name in _PASSED_HEADERS if name in request.headers}
        try:
            async with self._http.post(
                endpoint.base_url + path,
                params=request.query,
                json=body,
                headers=headers | endpoint.authorization,
                allow_redirects=False,
            ) as response:
                text = endpoint.conceal(await response.text("utf-8", errors="replace"))
        except (aiohttp.ClientError, ValueError) as error:
            detail = self._work.scrub(endpoint.conceal(f"{endpoint.base_url} failed: {error}"))
            raise ModelUnavailableError(f"{self._choice.label} at {detail}", transient=True) from None
        if response.status == HTTPStatus.UNAUTHORIZED or is_transient(response.status):
            raise self._refused(response.status, text, retry_after_in(response.headers))
        # Other refusals are the program's to deal with: it may shorten its history and go on.
        return web.Response(status=response.status, text=text, content_type=response.content_type)

    def _refused(self, status: int, text: str | None, retry_after: float | None = None) -> ModelUnavailableError:
        message = f"{self._choice.label} answered HTTP {status}: {self._work.scrub(providers_words(text))}"
        transient = is_transient(status) and "insufficient_quota" not in (text or "")
        return ModelUnavailableError(message, status=status, retry_after=retry_after, transient=transient)


@asynccontextmanager
async def open_proxy(work: Work, choice: ModelChoice, role: Role, sandbox: Sandbox) -> AsyncIterator[ModelProxy | None]:
    """None if neither the client nor the operator has a key or an endpoint for the choice's API."""
    if (endpoint := find_endpoint(work, choice.provider)) is None:
        yield None
        return
    # The turn's own time-out ends a request that hangs.
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(sock_connect=30), proxy=endpoint.http_proxy) as http:
        proxy = ModelProxy(work, choice, Meter(work, choice, role), endpoint, http)
        application = web.Application(client_max_size=_LARGEST_BODY)
        application.add_routes(web.post(path, proxy.answer) for path in _PATHS[endpoint.api])
        async with serve_application(application, sandbox) as port:
            proxy.url = f"http://127.0.0.1:{port}"
            yield proxy


def _refusal(status: int, message: str) -> web.Response:
    error = {"type": "error", "error": {"type": "invalid_request_error", "message": message}}
    return web.json_response(error, status=status, headers={"x-should-retry": "false"})
