"""The token counts in a provider's answer, whole or streamed, on any of the three wire formats."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from ghostlab_formats.agents.models import Usage
from ghostlab_formats.document import JsonObject
from ghostlab_models.meter import MeteredCall


def read_usage(answer: str, metered: MeteredCall) -> None:
    is_whole = answer.lstrip().startswith("{")
    lines = (line.removeprefix("data:") for line in answer.split("\n") if '"usage"' in line)
    counts: JsonObject = {}
    for event in json_objects([answer] if is_whole else lines):
        match event:
            case {"usage": dict(part)} | {"message": {"usage": dict(part)}} | {"response": {"usage": dict(part)}}:
                # A stream's later figures replace its earlier ones.
                counts |= {key: value for key, value in part.items() if value}
    metered.tokens = usage_of(counts)
    metered.cache_write_tokens = count(counts, "cache_creation_input_tokens")


def usage_of(counts: JsonObject, requests: int = 1) -> Usage:
    """OpenAI counts cached tokens as part of the input, and Anthropic beside it."""
    read, written = count(counts, "cache_read_input_tokens"), count(counts, "cache_creation_input_tokens")
    details = counts.get("input_tokens_details") or counts.get("prompt_tokens_details")
    return Usage(
        requests=requests,
        input_tokens=count(counts, "input_tokens", "prompt_tokens") + read + written,
        output_tokens=count(counts, "output_tokens", "completion_tokens"),
        cached_tokens=read + count(details, "cached_tokens") + count(counts, "cached_input_tokens"),
    )


def count(counts: Any, *keys: str) -> int:
    """The first of the keys that holds a count, or 0."""
    values = [counts.get(key) for key in keys] if isinstance(counts, dict) else []
    return next((value for value in values if isinstance(value, int) and value > 0), 0)


def json_objects(lines: Iterable[str]) -> Iterator[JsonObject]:
    for line in lines:
        try:
            value = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if isinstance(value, dict):
            yield value
