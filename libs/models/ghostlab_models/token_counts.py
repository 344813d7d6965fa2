"""The token counts in a provider's answer, whole or streamed, on any of the three wire formats."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from ghostlab_formats.agents.models import Usage
from ghostlab_formats.document import JsonObject, utf8
from ghostlab_models.meter import MeteredCall

_CHARACTERS_IN_A_TOKEN = 4
_KEYS_OF_TEXT = {"content", "text", "system", "instructions", "input", "output", "arguments", "partial_json"}


def read_usage(request: JsonObject, answer: str, metered: MeteredCall) -> Usage:
    """What the endpoint does not report is estimated from the lengths, since a budget must not take it for free."""
    counts: JsonObject = {}
    for event in events_in(answer, '"usage"'):
        match event:
            case {"usage": dict(part)} | {"message": {"usage": dict(part)}} | {"response": {"usage": dict(part)}}:
                # A stream's later figures replace its earlier ones.
                counts |= {key: value for key, value in part.items() if value}
    used, total = usage_of(counts), count(counts, "total_tokens")
    if not used.input_tokens:
        written = used.output_tokens or tokens_in("".join(texts_in(list(events_in(answer)))))
        used.output_tokens = min(written, total or written)
        used.input_tokens = total - used.output_tokens if total else tokens_in(json.dumps(request, ensure_ascii=False))
        used.estimated = True
    # Some endpoints count reasoning in the total alone.
    used.output_tokens = max(used.output_tokens, total - used.input_tokens)
    metered.tokens, metered.cache_write_tokens = used, count(counts, "cache_creation_input_tokens")
    return used


def tokens_in(text: str) -> int:
    """An estimate."""
    return -(-len(utf8(text)) // _CHARACTERS_IN_A_TOKEN)


def texts_in(data: Any, key: str = "") -> Iterator[str]:
    """What the messages of a request or an answer say."""
    if isinstance(data, dict):
        for name, value in data.items():
            yield from texts_in(value, name)
    elif isinstance(data, list):
        for item in data:
            yield from texts_in(item, key)
    elif isinstance(data, str) and key in _KEYS_OF_TEXT:
        yield data


def events_in(answer: str, mark: str = "") -> Iterator[JsonObject]:
    """The answer itself if it is whole, else those events of its stream that hold `mark`."""
    if answer.lstrip().startswith("{"):
        return json_objects([answer])
    return json_objects(line.removeprefix("data:") for line in answer.split("\n") if mark in line)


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
