"""Anthropic's Messages API."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from anthropic import AsyncAnthropic
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider

from ghostlab_formats.agents.models import ModelChoice
from ghostlab_models.endpoint import Endpoint
from ghostlab_models.providers.api_model import Wires, recording_client
from ghostlab_models.transport import CONNECT_ONLY
from ghostlab_runtime.work import Work


@asynccontextmanager
async def connect(work: Work, choice: ModelChoice, endpoint: Endpoint) -> AsyncIterator[Wires]:
    async with AsyncAnthropic(
        base_url=endpoint.base_url,
        api_key=endpoint.api_key,
        max_retries=0,
        timeout=CONNECT_ONLY,
        default_query=dict(endpoint.query),
        http_client=recording_client(work, endpoint),
    ) as client:
        yield Wires(AnthropicModel(choice.model, provider=AnthropicProvider(anthropic_client=client)))
