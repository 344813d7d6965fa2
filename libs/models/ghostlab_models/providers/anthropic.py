"""Anthropic's Messages API."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from anthropic import AsyncAnthropic, DefaultAsyncHttpxClient
from pydantic_ai.models import Model
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider

from ghostlab_formats.agents.models import ModelChoice
from ghostlab_models.endpoint import Endpoint
from ghostlab_models.providers.api_model import http_options
from ghostlab_runtime.work import Work


@asynccontextmanager
async def connect(work: Work, choice: ModelChoice, endpoint: Endpoint) -> AsyncIterator[Model]:
    async with AsyncAnthropic(
        base_url=endpoint.base_url,
        api_key=endpoint.api_key,
        max_retries=0,
        timeout=choice.timeout_seconds,
        http_client=DefaultAsyncHttpxClient(**http_options(work, endpoint)),
    ) as client:
        yield AnthropicModel(choice.model, provider=AnthropicProvider(anthropic_client=client))
