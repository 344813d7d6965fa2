"""The model proxy. A program in a sandbox holds a pass that works only here, and the real key stays outside."""

import asyncio
import json
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from http import HTTPStatus

import httpx2
from aiohttp import web

from ghostlab_formats.agents.models import ModelChoice, Role, Usage
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import GhostlabError
from ghostlab_mcp.loopback import serve_application
from ghostlab_models.answers import cut_prompt, early_end_of, error_in
from ghostlab_models.backoff import Backoff, retry_after_in
from ghostlab_models.endpoint import Endpoint, find_endpoint
from ghostlab_models.errors import ModelUnavailableError, NoConnectionError, is_transient, providers_words
from ghostlab_models.meter import Meter
from ghostlab_models.settings import ModelSettings
from ghostlab_models.token_counts import count, read_usage, tokens_in
from ghostlab_models.transport import http_client
from ghostlab_runtime.span_content import record_content
from ghostlab_runtime.work import Work
from ghostlab_sandbox import Process, Sandbox
from ghostlab_sandbox.guest.frames import KILL

_PATHS = {
    "openai": ("/v1/chat/completions", "/v1/responses", "/v1/responses/compact"),
    "anthropic": ("/v1/messages", "/v1/messages/count_tokens"),
}
_PASSED_HEADERS = ("accept", "user-agent", "anthropic-version", "anthropic-beta", "openai-beta")
# Agent CLIs ask for a few tokens on the side, such as a title, and expect them to be cut off.
_LIMIT_OF_A_CHORE = 1024
_LARGEST_BODY = 64 * 2**20


class ModelProxy:
    """It retries on the program's behalf, so that all agents back off as one and every token is counted."""

    url: str
    """Inside the sandbox, without `/v1`."""

    def __init__(
        self, work: Work, choice: ModelChoice, meter: Meter, endpoint: Endpoint, http: httpx2.AsyncClient
    ) -> None:
        self.endpoint = endpoint
        self.meter = meter
        self.key = f"ghostlab-{secrets.token_hex(16)}"
        self.halted = asyncio.Event()
        """Set when asking again cannot help, and so the program should be stopped."""
        self.failure: GhostlabError | None = None
        """Why the last request failed, if it did."""
        self.last_reply_is_flawed = False
        """It came with HTTP 200, so the program may take it for a whole one."""
        self._work = work
        self._choice = choice
        self._http = http
        self._settings = ModelSettings.from_environment()
        self._backoff = Backoff(work, endpoint.quota, self._settings)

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
            process.send_signal(KILL)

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
        limit = count(body, "max_tokens", "max_completion_tokens", "max_output_tokens")

        def most() -> Usage:
            return Usage(
                input_tokens=tokens_in(json.dumps(body)), output_tokens=limit or self._settings.model_output_tokens
            )

        async with self.meter.request(body["model"], most) as metered:
            record_content(metered.span, "ghostlab.model.request", lambda: body)
            response = await self._ask_provider(request, body)
            record_content(metered.span, "ghostlab.model.response", lambda: response.text)
            self.failure = None if response.status == HTTPStatus.OK else self._refused(response.status, response.text)
            if self.failure is None:
                label, answer = self._choice.label, response.text or ""
                used = read_usage(body, answer, metered)
                lost = None if self.endpoint.is_vendors else cut_prompt(label, body, used)
                # A program may ask for the rest of a reply, and the next answer then clears this.
                self.failure = lost or (None if 0 < limit < _LIMIT_OF_A_CHORE else early_end_of(label, answer))
                self.last_reply_is_flawed = self.failure is not None
        return response

    async def _ask_provider(self, request: web.Request, body: JsonObject) -> web.Response:
        """The whole answer is read before any is passed on, so that one which breaks off can be asked for again."""
        endpoint = self.endpoint
        path = request.path.removeprefix("/v1") if endpoint.api == "openai" else request.path
        headers = {name: request.headers[name] for name in _PASSED_HEADERS if name in request.headers}
        try:
            response = await self._http.post(
                endpoint.base_url + path,
                params=[*request.query.items(), *endpoint.query],
                content=json.dumps(body),
                headers=headers | {"content-type": "application/json"} | endpoint.authorization,
            )
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
            detail = self._work.scrub(endpoint.conceal(f"{endpoint.base_url} failed: {error}"))
            raise NoConnectionError(f"{self._choice.label} at {detail}", transient=True) from None
        status, text = response.status_code, endpoint.conceal(response.content.decode(errors="replace"))
        if status == HTTPStatus.UNAUTHORIZED or is_transient(status):
            raise self._refused(status, text, retry_after_in(response.headers))
        if status == HTTPStatus.OK and (failure := error_in(self._choice.label, text)):
            failure.args = (self._work.scrub(str(failure)),)
            raise failure
        # Other refusals are the program's to deal with: it may shorten its history and go on.
        content_type = response.headers.get("content-type", "application/json").partition(";")[0]
        return web.Response(status=status, text=text, content_type=content_type)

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
    async with http_client(endpoint) as http:
        proxy = ModelProxy(work, choice, Meter(work, choice, role), endpoint, http)
        application = web.Application(client_max_size=_LARGEST_BODY)
        application.add_routes(web.post(path, proxy.answer) for path in _PATHS[endpoint.api])
        async with serve_application(application, sandbox) as port:
            proxy.url = f"http://127.0.0.1:{port}"
            yield proxy


def _refusal(status: int, message: str) -> web.Response:
    error = {"type": "error", "error": {"type": "invalid_request_error", "message": message}}
    return web.json_response(error, status=status, headers={"x-should-retry": "false"})
