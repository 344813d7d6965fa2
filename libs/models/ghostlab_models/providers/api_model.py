"""A `Model` on a vendor's API."""

import asyncio
import json
import re
import ssl
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import httpx2
from pydantic_ai import exceptions, messages, models
from pydantic_ai.direct import model_request
from pydantic_ai.models.instrumented import InstrumentationSettings
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.tools import ToolDefinition

from ghostlab_formats.agents.models import ModelChoice, Role, Usage
from ghostlab_formats.document import JsonObject
from ghostlab_models.backoff import Backoff
from ghostlab_models.endpoint import Endpoint
from ghostlab_models.errors import ModelUnavailableError, is_transient, providers_words
from ghostlab_models.meter import Meter
from ghostlab_models.model import Chat, Model, ModelStep, ToolAnswer, ToolRequest
from ghostlab_models.names import legal_name
from ghostlab_runtime.span_content import record_content
from ghostlab_runtime.work import Work

_PROTOCOL_HEADER = re.compile(r"host|accept.*|content-.*|user-agent|authorization|x-api-key|anthropic-(version|beta)")


def http_options(work: Work, endpoint: Endpoint) -> dict[str, Any]:
    """A redirect would get round the allowlist, and the vendors' clients add headers from our environment."""
    hooks = [_drop_operators_headers] if work.settings.shared and not endpoint.is_operators else []
    return {"follow_redirects": False, "event_hooks": {"request": hooks}, "verify": _tls_context()}


@cache
def _tls_context() -> ssl.SSLContext:
    """Loading the certificates costs more than a whole request does."""
    return httpx2.create_ssl_context()


async def _drop_operators_headers(request: Any) -> None:
    for name in [name for name in request.headers if not _PROTOCOL_HEADER.fullmatch(name)]:
        del request.headers[name]


class ApiModel(Model):
    def __init__(
        self, work: Work, choice: ModelChoice, role: Role, endpoint: Endpoint, wire: models.Model, backoff: Backoff
    ) -> None:
        self.label = choice.label
        self._work = work
        self._choice = choice
        self._endpoint = endpoint
        self._wire = wire
        self._meter = Meter(work, choice, role)
        self._backoff = backoff

    @property
    def usage(self) -> Usage:
        return self._meter.usage

    def chat(
        self, instructions: str = "", tools: Sequence[JsonObject] = (), *, schema: JsonObject | None = None
    ) -> Chat:
        parameters = models.ModelRequestParameters(function_tools=[_definition(tool) for tool in tools])
        # Anthropic constrains replies for some models and schemas only; there the instructions carry the schema.
        if schema and self._endpoint.api == "openai":
            parameters.output_mode = "native"
            parameters.output_object = OutputObjectDefinition(schema, name=schema.get("title"), strict=False)
        return _ApiChat(self, instructions, parameters, {legal_name(tool["name"]): tool["name"] for tool in tools})

    async def request(
        self, history: Sequence[messages.ModelMessage], parameters: models.ModelRequestParameters
    ) -> messages.ModelResponse:
        return await self._backoff.attempt(partial(self._request_once, history, parameters))

    async def _request_once(
        self, history: Sequence[messages.ModelMessage], parameters: models.ModelRequestParameters
    ) -> messages.ModelResponse:
        async with self._meter.request(self._choice.model) as metered:
            record_content(metered.span, "gen_ai.input.messages", partial(_in_otel_form, history))
            try:
                async with asyncio.timeout(self._choice.timeout_seconds):
                    response = await model_request(
                        self._wire, history, model_request_parameters=parameters, instrument=False
                    )
            except (TimeoutError, exceptions.ModelTimeoutError):
                seconds = self._choice.timeout_seconds
                raise ModelUnavailableError(f"{self.label} did not answer within {seconds:g} s") from None
            except (exceptions.AgentRunError, exceptions.UserError, json.JSONDecodeError) as error:
                raise self._unavailable(error) from None
            record_content(metered.span, "gen_ai.output.messages", partial(_in_otel_form, [response]))
            used = response.usage
            metered.cache_write_tokens = used.cache_write_tokens
            metered.tokens = Usage(
                requests=1,
                input_tokens=used.input_tokens,
                output_tokens=used.output_tokens,
                cached_tokens=used.cache_read_tokens,
            )
        return response

    def _unavailable(self, error: Exception) -> ModelUnavailableError:
        status = getattr(error, "status_code", None)
        detail = providers_words(getattr(error, "body", None) or str(error))
        if status:
            message = f"{self.label} answered HTTP {status}: {detail}"
            transient = is_transient(status) and not isinstance(error, exceptions.ModelQuotaExceededError)
        else:
            message = f"{self.label} at {self._endpoint.base_url} failed: {detail}"
            transient = isinstance(error, exceptions.ModelConnectionError | exceptions.ModelEmptyResponseError)
        retry_after = getattr(error, "retry_after", None)
        message = self._work.scrub(self._endpoint.conceal(message))
        return ModelUnavailableError(message, status=status, retry_after=retry_after, transient=transient)


class _ApiChat(Chat):
    def __init__(
        self, model: ApiModel, instructions: str, parameters: models.ModelRequestParameters, names: dict[str, str]
    ) -> None:
        self._model = model
        self._opening = [messages.SystemPromptPart(instructions)] if instructions else []
        self._parameters = parameters
        self._names = names
        self._history: list[messages.ModelMessage] = []

    async def say(self, text: str) -> ModelStep:
        return await self._send([messages.UserPromptPart(text)])

    async def answer(self, results: Sequence[ToolAnswer], tools: Sequence[JsonObject] | None = None) -> ModelStep:
        if tools is not None:
            self._parameters.function_tools = list(map(_definition, tools))
            self._names |= {legal_name(tool["name"]): tool["name"] for tool in tools}
        return await self._send(
            [
                messages.ToolReturnPart(
                    legal_name(result.call.name),
                    result.text,
                    result.call.id,
                    outcome="failed" if result.is_error else "success",
                )
                for result in results
            ]
        )

    async def _send(self, parts: Sequence[messages.ModelRequestPart]) -> ModelStep:
        request = messages.ModelRequest(parts if self._history else [*self._opening, *parts])
        response = await self._model.request([*self._history, request], self._parameters)
        self._history += [request, response]
        return ModelStep(response.text or "", [self._tool_request(call) for call in response.tool_calls])

    def _tool_request(self, call: messages.ToolCallPart) -> ToolRequest:
        try:
            arguments: JsonObject | None = call.args_as_dict(raise_if_invalid=True)
        except (ValueError, AssertionError):
            arguments = None
        raw = call.args if isinstance(call.args, str) else json.dumps(call.args)
        return ToolRequest(call.tool_call_id, self._names.get(call.tool_name, call.tool_name), arguments, raw)


def _in_otel_form(history: Sequence[messages.ModelMessage]) -> object:
    return InstrumentationSettings().messages_to_otel_messages(list(history))


def _definition(tool: JsonObject) -> ToolDefinition:
    schema = tool.get("inputSchema")
    return ToolDefinition(
        name=legal_name(tool["name"]),
        description=tool.get("description"),
        parameters_json_schema=schema if isinstance(schema, dict) else {"type": "object"},
        strict=False,
    )
