"""The ways in which a model lets the lab down. None says anything about the target."""

import json
from contextlib import suppress
from typing import Any

from ghostlab_formats.errors import HarnessError

_LONGEST_DETAIL = 400


class ModelUnavailableError(HarnessError):
    """The provider refused the request or could not be reached."""

    def __init__(
        self, message: str, *, status: int | None = None, retry_after: float | None = None, transient: bool = False
    ) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after
        self.transient = transient


class NoConnectionError(ModelUnavailableError):
    """Nothing answered. That is more often a wrong address than an outage, so it is given up on sooner."""


class TimedOutError(ModelUnavailableError):
    """The lab gave up waiting. The provider may bill the request all the same."""


class CutOffError(ModelUnavailableError):
    """The reply ended at the output limit."""


class UnreadableReplyError(HarnessError):
    """The model answered every attempt, and never with the document that it was asked for."""


def is_transient(status: int) -> bool:
    """Whether the same request may succeed later."""
    return status in (408, 429) or status >= 500


def providers_words(body: Any) -> str:
    """The message in the body of a refusal, on one line."""
    with suppress(TypeError, ValueError, RecursionError):
        body = json.loads(body)
    match body:
        case {"error": {"message": str(words)}} | {"error": str(words)} | {"message": str(words)}:
            body = words
    return " ".join(str(body).split())[:_LONGEST_DETAIL]
