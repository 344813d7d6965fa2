"""What a request would like to use, and what takes its place on an endpoint that refuses it."""

import re
from functools import lru_cache
from typing import Any, Literal

from ghostlab_formats.agents.models import Role
from ghostlab_models.endpoint import Endpoint
from ghostlab_models.errors import ModelUnavailableError

Feature = Literal[
    "chat", "json_schema", "json_object", "temperature", "seed", "max_tokens", "max_completion_tokens", "caching"
]

_SCHEMA = r"response.format|text\.format|json.(schema|object|mode)|schema|grammar|structured.output"
# vLLM refuses a limit that does not fit the context, and may not name it.
_LIMIT = r"max.(completion.|output.|new.)?tokens|maximum context length"
_NAMED_BY: dict[Feature, str] = {
    "chat": r"v1/responses|responses api|not a chat model|chatcompletion operation",
    "json_schema": _SCHEMA,
    "json_object": _SCHEMA,
    "temperature": "temperature",
    "seed": "seed",
    "max_tokens": _LIMIT,
    "max_completion_tokens": _LIMIT,
    "caching": "cache.control",
}
_REFUSALS = (400, 404, 422, 501)
_SEED = 1


@lru_cache(maxsize=256)
def refused_by(run_id: str, endpoint: Endpoint, model: str) -> set[Feature]:
    """Shared by the requests of a run, so that each refusal is met once."""
    return set()


def features_for(endpoint: Endpoint, role: Role, refused: set[Feature], *, has_schema: bool) -> list[Feature]:
    """Of each kind, the first that was not refused."""
    kinds: list[tuple[Feature, ...]] = [("temperature",), ("seed",)] if role == "judge" else []
    if endpoint.api == "anthropic":
        # Anthropic constrains replies for some models and schemas only; there the instructions carry the schema.
        kinds += [("max_completion_tokens",), ("caching",)]
    else:
        is_chat = not endpoint.speaks_responses and "chat" not in refused
        # Local servers know only the older name of the limit, and OpenAI's reasoning models only the newer.
        kinds += [("chat",), ("max_tokens", "max_completion_tokens")] if is_chat else [("max_completion_tokens",)]
        kinds += [("json_schema", "json_object")] if has_schema else []
    return [feature for kind in kinds for feature in [each for each in kind if each not in refused][:1]]


def feature_named_in(error: ModelUnavailableError, used: list[Feature], endpoint: Endpoint) -> Feature | None:
    if error.status not in _REFUSALS:
        return None
    words = str(error).partition(" answered ")[2]
    optional = (feature for feature in used if not (feature == "chat" and endpoint.wire))
    return next((feature for feature in optional if re.search(_NAMED_BY[feature], words, re.IGNORECASE)), None)


def settings_for(features: list[Feature], role: Role, output_tokens: int) -> dict[str, Any]:
    """In pydantic-ai's words."""
    settings: dict[Feature, dict[str, Any]] = {
        "temperature": {"temperature": 0},
        "seed": {"seed": _SEED},
        "max_tokens": {"extra_body": {"max_tokens": output_tokens}},
        "max_completion_tokens": {"max_tokens": output_tokens},
        "caching": {
            "anthropic_cache_tool_definitions": True,
            "anthropic_cache_instructions": True,
            # Writing to the cache costs extra, which only a conversation earns back.
            "anthropic_cache_messages": role in ("agent", "user"),
        },
    }
    return {name: value for feature in features for name, value in settings.get(feature, {}).items()}
