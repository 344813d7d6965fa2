"""Answers with HTTP 200 that are no reply of the model's own choosing, on any of the three wire formats."""

import re

from ghostlab_formats.agents.models import Usage
from ghostlab_formats.document import JsonObject
from ghostlab_models.errors import CutOffError, ModelUnavailableError, is_transient, providers_words
from ghostlab_models.token_counts import events_in, texts_in, tokens_in

_OUT_OF_ROOM = ("length", "max_tokens", "max_output_tokens", "model_context_window_exceeded")
_WITHHELD = ("content_filter", "refusal")
_BROKEN = ("error", "failed", "cancelled")
_SMALLEST_CONTEXT = 512
_THOUGHTS = re.compile(r"<think>.*?(</think>|\Z)", re.DOTALL)


def error_in(label: str, answer: str) -> ModelUnavailableError | None:
    """Gateways send their status before the model has answered, and so report its errors in the body."""
    for event in events_in(answer, '"error"'):
        match event:
            case {"error": error} | {"response": {"error": error}} | {"choices": [{"error": error}]} if error:
                code = error.get("code") if isinstance(error, dict) else None
                status = code if isinstance(code, int) and 400 <= code < 600 else None
                message = f"{label} answered with an error: {providers_words(error)}"
                return ModelUnavailableError(message, status=status, transient=not status or is_transient(status))
    return None


def early_end_of(label: str, answer: str) -> ModelUnavailableError | None:
    """Such a reply says nothing of how an agent uses the target."""
    for ending in map(_ending_of, events_in(answer)):
        if ending in _OUT_OF_ROOM:
            advice = "Raise GHOSTLAB_MODEL_OUTPUT_TOKENS, or the model's context."
            return CutOffError(f"The reply of {label} was cut off ({ending}). {advice}")
        if ending in _WITHHELD:
            return ModelUnavailableError(f"The provider of {label} withheld its reply ({ending}).")
        if ending in _BROKEN:
            return ModelUnavailableError(f"The reply of {label} broke off ({ending}).", transient=True)
    return None


def cut_prompt(label: str, request: JsonObject, used: Usage) -> ModelUnavailableError | None:
    """Ollama drops what does not fit its context, and only the count of tokens shows it."""
    read = used.input_tokens
    if used.estimated or read < _SMALLEST_CONTEXT // 2:
        return None
    text = " ".join(_texts_to_be_read(request))
    # A word takes at least a token. A smaller loss shows as a count that is just the size of a context.
    fills_a_context = read >= _SMALLEST_CONTEXT and (read.bit_count() == 1 or (read + 1).bit_count() == 1)
    expected = tokens_in(text) if fills_a_context else 0
    if read >= 0.8 * max(len(re.findall(r"[^\W_]+", text)), expected):
        return None
    return ModelUnavailableError(
        f"{label} read only {read:,} tokens of a prompt of about {tokens_in(text):,}, so its server cut the prompt. "
        "Raise the server's context length (for Ollama, OLLAMA_CONTEXT_LENGTH)."
    )


def _texts_to_be_read(request: JsonObject) -> list[str]:
    """Servers leave the reasoning of earlier turns out of the prompt."""
    if isinstance(items := request.get("input"), list):
        kept = [item for item in items if not (isinstance(item, dict) and item.get("type") == "reasoning")]
        request = request | {"input": kept}
    return [_THOUGHTS.sub("", text) for text in texts_in(request)]


def _ending_of(event: JsonObject) -> object:
    match event:
        case {"response": dict(inner)} | {"type": "message_delta", "delta": dict(inner)}:
            return _ending_of(inner)
        case {"choices": [{"message": {"refusal": words}} | {"delta": {"refusal": words}}]} if words:
            return "refusal"
        case {"output": [*_, {"content": [{"type": "refusal"}, *_]}]}:
            return "refusal"
        case (
            {"choices": [{"finish_reason": ending}]}
            | {"stop_reason": ending}
            | {"incomplete_details": {"reason": ending}}
            | {"status": ending}
        ):
            return ending
    return None
