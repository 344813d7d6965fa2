"""Replies that are errors in all but their flag, by their form and in any language."""

import json
import re
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from ghostlab_formats.document import JsonObject
from ghostlab_mcp.exchange import text_of

_KEYS_OF_AN_ERROR = {"error", "message", "code", "success", "ok", "status", "details", "detail", "stack", "traceback"}
_LONGEST_LABEL = 200

# What JavaScript and Python print for a value that the server forgot to serialize or await.
PLACEHOLDER = re.compile(r"\[object [A-Z]\w*\]|<[\w.]+ object (\S{1,200} )?at 0x[0-9a-fA-F]+>")
HTTP_ERROR = re.compile(
    "|".join(rf"\b{each.value}\W{{1,3}}(?:\w+ Error: )?{re.escape(each.phrase)}" for each in HTTPStatus if each >= 400),
    re.IGNORECASE,
)


def is_a_placeholder(text: str) -> bool:
    """A longer text, such as a bug report that a search found, may only speak of one."""
    rest, found = PLACEHOLDER.subn("", text)
    return len(rest) < found * _LONGEST_LABEL


def is_a_disguised_error(result: JsonObject) -> bool:
    data: Any = result.get("structuredContent") or text_of(result)
    data = data.get("result") if isinstance(data, dict) and data.keys() == {"result"} else data
    with suppress(ValueError, TypeError, RecursionError):
        data = json.loads(data)
    return is_an_error_body(data) or (isinstance(data, dict) and says_no(data))


def is_an_error_body(data: Any) -> bool:
    """Such as `{"error": "..."}`, or what an HTTP server sends with a 401. `data` is JSON data or text."""
    if isinstance(data, str):
        return HTTP_ERROR.search(data.partition("\n")[0][:80]) is not None
    if not isinstance(data, dict):
        return False
    has_an_error = isinstance(data.get("error"), str | dict) and bool(data["error"])
    is_explained = says_no(data) and (has_an_error or (data.get("status") == "error" and "message" in data))
    return has_an_http_error(data) or is_explained or (has_an_error and data.keys() <= _KEYS_OF_AN_ERROR)


def says_no(data: dict[str, Any]) -> bool:
    """Such as `{"ok": false}`. The record of a job that failed is an answer."""
    if "id" in data and len(data) > 3:
        return False
    outcomes = [data[key] for key in data if key in ("ok", "success") or (key.endswith("_success") and "error" in data)]
    return any(value is False for value in outcomes) or data.get("status") == "error"


def has_an_http_error(data: dict[str, Any]) -> bool:
    codes = [str(data.get(key)) for key in ("status", "statusCode", "status_code", "code")]
    has_a_reason = not data.keys().isdisjoint({"message", "error", "detail", "title"})
    is_an_error = any(re.fullmatch(r"[45]\d\d", code) for code in codes)
    return len(data) <= 5 and "id" not in data and has_a_reason and is_an_error
