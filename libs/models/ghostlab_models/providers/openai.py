"""OpenAI's own API, and the many servers that speak Chat Completions."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from openai import AsyncOpenAI
from openai.types.chat import ChatCompletion
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.openai import OpenAIProvider

from ghostlab_formats.agents.models import ModelChoice
from ghostlab_models.endpoint import Endpoint
from ghostlab_models.providers.api_model import Wires, recording_client
from ghostlab_models.transport import CONNECT_ONLY
from ghostlab_runtime.work import Work


class _ChatModel(OpenAIChatModel):
    def validate_completion(self, response: ChatCompletion) -> Any:
        """Some servers count only `total_tokens`, which must not cost the reply. The lab reads the counts itself."""
        response.usage = None
        return super().validate_completion(response)


@asynccontextmanager
async def connect(work: Work, choice: ModelChoice, endpoint: Endpoint) -> AsyncIterator[Wires]:
    async with AsyncOpenAI(
        base_url=endpoint.base_url,
        api_key=endpoint.api_key,
        max_retries=0,
        timeout=CONNECT_ONLY,
        default_query=dict(endpoint.query),
        default_headers=endpoint.azure_key,
        http_client=recording_client(work, endpoint),
    ) as client:
        provider = OpenAIProvider(openai_client=client)
        yield Wires(OpenAIResponsesModel(choice.model, provider=provider), _ChatModel(choice.model, provider=provider))
