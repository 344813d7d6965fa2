"""A `Model` on a vendor's API."""

import json
import re
import warnings
from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, cast

import httpx2
from pydantic_ai import exceptions, messages, models
from pydantic_ai.direct import model_request
from pydantic_ai.models.instrumented import InstrumentationSettings
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.tools import ToolDefinition

from ghostlab_formats.agents.models import ModelChoice, Role, Usage
from ghostlab_formats.document import JsonObject
from ghostlab_models.answers import cut_prompt, early_end_of, error_in
from ghostlab_models.backoff import Backoff
from ghostlab_models.endpoint import Endpoint
from ghostlab_models.errors import (
    ModelUnavailableError,
    NoConnectionError,
    TimedOutError,
    is_transient,
    providers_words,
)
from ghostlab_models.meter import Meter, MeteredCall
from ghostlab_models.model import Chat, Model, ModelStep, ToolAnswer, ToolRequest
from ghostlab_models.names import legal_name
from ghostlab_models.providers.features import Feature, feature_named_in, features_for, refused_by, settings_for
from ghostlab_models.settings import ModelSettings
from ghostlab_models.time_limits import request_limit
from ghostlab_models.token_counts import read_usage, tokens_in
from ghostlab_models.transport import http_client
from ghostlab_runtime.span_content import record_content
from ghostlab_runtime.work import Work

_PROTOCOL_HEADER = re.compile(
    r"host|accept.*|content-.*|user-agent|authorization|(x-)?api-key|anthropic-(version|beta)"
)
_answers: ContextVar[list[httpx2.Response]] = ContextVar("answers")

# pydantic-ai leaves out the temperature for a model that takes none, which is what we want of it.
warnings.filterwarnings("ignore", "Sampling parameters", UserWarning)


class Wires(NamedTuple):
    vendors: models.Model
    """The API that the vendor itself prefers."""
    chat: models.Model | None = None


def recording_client(work: Work, endpoint: Endpoint) -> httpx2.AsyncClient:
    """The vendors' clients add headers from our environment, and hide parts of an answer."""
    hooks = [_drop_operators_headers] if work.settings.shared and not endpoint.is_operators else []
    return http_client(endpoint, event_hooks={"request": hooks, "response": [_keep_answer]})


async def _keep_answer(response: httpx2.Response) -> None:
    await response.aread()
    if response.is_success:
        _answers.get([]).append(response)


async def _drop_operators_headers(request: Any) -> None:
    for name in [name for name in request.headers if not _PROTOCOL_HEADER.fullmatch(name)]:
        del request.headers[name]


class ApiModel(Model):
    def __init__(
        self, work: Work, choice: ModelChoice, role: Role, endpoint: Endpoint, wires: Wires, settings: ModelSettings
    ) -> None:
        self.label = choice.label
        self._work = work
        self._choice = choice
        self._endpoint = endpoint
        self._role = role
        self._wires = wires
        self._output_tokens = settings.model_output_tokens
        self._refused = refused_by(work.run_id, endpoint, choice.model)
        self._meter = Meter(work, choice, role)
        self._backoff = Backoff(work, endpoint.quota, settings)

    @property
    def usage(self) -> Usage:
        return self._meter.usage

    def chat(
        self, instructions: str = "", tools: Sequence[JsonObject] = (), *, schema: JsonObject | None = None
    ) -> Chat:
        parameters = models.ModelRequestParameters(function_tools=[_definition(tool) for tool in tools])
        if schema:
            parameters.output_object = OutputObjectDefinition(schema, name=schema.get("title"), strict=False)
        return _ApiChat(self, instructions, parameters, {legal_name(tool["name"]): tool["name"] for tool in tools})

    async def request(
        self, history: Sequence[messages.ModelMessage], parameters: models.ModelRequestParameters
    ) -> messages.ModelResponse:
        while True:
            features = features_for(
                self._endpoint, self._role, self._refused, has_schema=bool(parameters.output_object)
            )
            try:
                return await self._backoff.attempt(partial(self._request_once, history, parameters, features))
            except ModelUnavailableError as error:
                if (refused := feature_named_in(error, features, self._endpoint)) is None:
                    raise
                self._refused.add(refused)

    async def _request_once(
        self,
        history: Sequence[messages.ModelMessage],
        parameters: models.ModelRequestParameters,
        features: list[Feature],
    ) -> messages.ModelResponse:
        def most() -> Usage:
            sent = tokens_in(repr([history, parameters.function_tools]))
            return Usage(input_tokens=sent, output_tokens=self._output_tokens)

        answers: list[httpx2.Response] = []
        _answers.set(answers)
        async with self._meter.request(self._choice.model, most) as metered:
            record_content(metered.span, "gen_ai.input.messages", partial(_in_otel_form, history))
            outcome: messages.ModelResponse | ModelUnavailableError
            try:
                outcome = response = await self._send(history, parameters, features)
                record_content(metered.span, "gen_ai.output.messages", partial(_in_otel_form, [response]))
            except TimedOutError as error:
                outcome, metered.tokens = error, Usage(requests=1, input_tokens=most().input_tokens, estimated=True)
            except ModelUnavailableError as error:
                if not answers:
                    raise
                outcome = error
            if answers:
                outcome = self._flaw_in(answers[-1], metered) or outcome
        # Only now, since a reply that is of no use is billed all the same.
        if isinstance(outcome, ModelUnavailableError):
            outcome.args = (self._work.scrub(self._endpoint.conceal(str(outcome))),)
            raise outcome
        return outcome

    async def _send(
        self,
        history: Sequence[messages.ModelMessage],
        parameters: models.ModelRequestParameters,
        features: list[Feature],
    ) -> messages.ModelResponse:
        wire = self._wires.chat if self._wires.chat and "chat" in features else self._wires.vendors
        if "json_schema" in features:
            parameters = replace(parameters, output_mode="native")
        elif "json_object" in features:
            parameters = replace(parameters, output_mode="prompted", prompted_output_template=False)
        else:
            parameters = replace(parameters, output_object=None)
        settings = cast(Any, settings_for(features, self._role, self._output_tokens))
        try:
            async with request_limit(self._endpoint.base_url, seconds := self._choice.timeout_seconds):
                return await model_request(
                    wire, history, model_settings=settings, model_request_parameters=parameters, instrument=False
                )
        except TimeoutError:
            message = f"{self.label} did not answer within {seconds:g} s. Raise --model-timeout."
            raise TimedOutError(message) from None
        # The vendors' clients raise the last three for a body that is not what they expect.
        except (exceptions.AgentRunError, exceptions.UserError, ValueError, TypeError, AttributeError) as error:
            raise self._unavailable(error) from None

    def _flaw_in(self, answer: httpx2.Response, metered: MeteredCall) -> ModelUnavailableError | None:
        if error := error_in(self.label, answer.text):
            return error
        sent = json.loads(answer.request.content)
        used = read_usage(sent, answer.text, metered)
        lost = None if self._endpoint.is_vendors else cut_prompt(self.label, sent, used)
        return lost or early_end_of(self.label, answer.text)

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
        kind = NoConnectionError if isinstance(error, exceptions.ModelConnectionError) else ModelUnavailableError
        return kind(message, status=status, retry_after=retry_after, transient=transient)


class _ApiChat(Chat):
    def __init__(
        self, model: ApiModel, instructions: str, parameters: models.ModelRequestParameters, names: dict[str, str]
    ) -> None:
        self._model = model
        self._opening = [messages.SystemPromptPart(instructions)] if instructions else []
        self._parameters = parameters
        self._names = names
        self._history: list[messages.ModelMessage] = []

    async def say(self, text: str, tools: Sequence[JsonObject] | None = None) -> ModelStep:
        self._offer(tools)
        return await self._send([messages.UserPromptPart(text)])

    async def answer(self, results: Sequence[ToolAnswer], tools: Sequence[JsonObject] | None = None) -> ModelStep:
        self._offer(tools)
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

    def _offer(self, tools: Sequence[JsonObject] | None) -> None:
        if tools is not None:
            self._parameters.function_tools = list(map(_definition, tools))
            self._names |= {legal_name(tool["name"]): tool["name"] for tool in tools}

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
