"""OpenAI's own API, and the many servers that speak Chat Completions."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from openai import AsyncOpenAI, DefaultAsyncHttpxClient
from pydantic_ai.models import Model
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.openai import OpenAIProvider

from ghostlab_formats.agents.models import ModelChoice
from ghostlab_models.endpoint import Endpoint
from ghostlab_models.providers.api_model import http_options
from ghostlab_runtime.work import Work


@asynccontextmanager
async def connect(work: Work, choice: ModelChoice, endpoint: Endpoint) -> AsyncIterator[Model]:
    async with AsyncOpenAI(
        base_url=endpoint.base_url,
        api_key=endpoint.api_key,
        max_retries=0,
        timeout=choice.timeout_seconds,
        http_client=DefaultAsyncHttpxClient(**http_options(work, endpoint)),
    ) as client:
        wire = OpenAIResponsesModel if endpoint.speaks_responses else OpenAIChatModel
        yield wire(choice.model, provider=OpenAIProvider(openai_client=client))
