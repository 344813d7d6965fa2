"""Whether a result has the shape that its revision requires. Definitions inside lists are left to the lint."""

import base64
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ghostlab_formats.document import JsonObject
from ghostlab_formats.finding_kinds.protocol import MALFORMED_CONTENT, MALFORMED_RESULT
from ghostlab_formats.findings import Finding, Kind
from ghostlab_mcp.exchange import Exchange, place_of
from ghostlab_mcp.revisions import STATELESS_REVISION

LIST_KEYS = {
    "tools/list": "tools",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
    "prompts/list": "prompts",
}
_CACHEABLE = {*LIST_KEYS, "resources/read", "server/discover"}
_BLOCK_SINCE = {"text": "", "image": "", "resource": "", "audio": "2025-03-26", "resource_link": "2025-06-18"}
_TYPE_NAMES = {str: "a string", bool: "a boolean", list: "an array", dict: "an object", int: "an integer"}


@dataclass(frozen=True)
class _Flaw:
    pointer: str
    problem: str


_Flaws = Iterator[_Flaw]


def shape_findings(exchange: Exchange, revision: str) -> Iterator[Finding]:
    if (result := exchange.result) is None:
        return
    flaws: dict[Kind, _Flaws] = {MALFORMED_RESULT: _result_flaws(exchange.method, result, revision)}
    if exchange.method in _CONTENT:
        flaws[MALFORMED_CONTENT] = _content_flaws(exchange.method, result, revision)
    for kind, found in flaws.items():
        if flaw := next(found, None):
            message = f"In the result of {exchange.method}, {flaw.pointer.removeprefix('/')} {flaw.problem}."
            yield kind.at(place_of(exchange.request), message, pointer=f"/result{flaw.pointer}", frames=exchange.frames)


def _result_flaws(method: str, result: JsonObject, revision: str) -> _Flaws:
    yield from _fields(result, "", optional={"_meta": dict})
    if revision == STATELESS_REVISION:
        yield from _fields(result, "", {"resultType": str})
        if result.get("resultType") == "input_required":
            return
        if method in _CACHEABLE:
            yield from _fields(result, "", {"ttlMs": int, "cacheScope": str})
    if method in LIST_KEYS:
        yield from _items(result, LIST_KEYS[method], lambda item, pointer: _fields(item, pointer))
        if result.get("nextCursor") is not None:
            yield from _fields(result, "", {"nextCursor": str})
    elif method == "initialize":
        yield from _fields(result, "", {"protocolVersion": str, "capabilities": dict, "serverInfo": dict})
        yield from _fields(result, "", optional={"instructions": str})
        yield from _fields(result.get("serverInfo"), "/serverInfo", {"name": str, "version": str})
        declared = dict.fromkeys(("tools", "resources", "prompts", "logging", "completions"), dict)
        yield from _fields(result.get("capabilities"), "/capabilities", optional=declared)
    elif method == "server/discover":
        yield from _fields(result, "", {"supportedVersions": list, "capabilities": dict}, {"instructions": str})
    elif method in _CONTENT:
        yield from _fields(result, "", {_CONTENT[method]: list}, {"isError": bool})
        if "2025-06-18" <= revision < STATELESS_REVISION:
            yield from _fields(result, "", optional={"structuredContent": dict})


_CONTENT = {"tools/call": "content", "prompts/get": "messages", "resources/read": "contents"}


def _content_flaws(method: str, result: JsonObject, revision: str) -> _Flaws:
    check = {"tools/call": _block, "prompts/get": _prompt_message, "resources/read": _resource}[method]
    if isinstance(result.get(_CONTENT[method]), list):
        yield from _items(result, _CONTENT[method], lambda item, pointer: check(item, pointer, revision))


def _prompt_message(message: Any, pointer: str, revision: str) -> _Flaws:
    yield from _fields(message, pointer, {"role": str, "content": dict})
    if message["role"] not in ("user", "assistant"):
        yield _Flaw(f"{pointer}/role", f"is {_quoted(message['role'])}, and must be user or assistant")
    yield from _block(message["content"], f"{pointer}/content", revision)


def _block(block: Any, pointer: str, revision: str) -> _Flaws:
    yield from _fields(block, pointer, {"type": str}, {"annotations": dict, "_meta": dict})
    kind = block["type"]
    if kind not in _BLOCK_SINCE:
        yield _Flaw(f"{pointer}/type", f"is {_quoted(kind)}, and must be one of {', '.join(_BLOCK_SINCE)}")
    elif revision < _BLOCK_SINCE[kind]:
        yield _Flaw(f"{pointer}/type", f"is {kind}, which came with {_BLOCK_SINCE[kind]}; the server chose {revision}")
    elif kind == "text":
        yield from _fields(block, pointer, {"text": str})
    elif kind == "resource_link":
        yield from _fields(block, pointer, {"uri": str, "name": str}, {"mimeType": str})
    elif kind == "resource":
        yield from _fields(block, pointer, {"resource": dict})
        yield from _resource(block["resource"], f"{pointer}/resource", revision)
    else:
        yield from _fields(block, pointer, {"mimeType": str})
        yield from _base64(block, pointer, "data")
    yield from _annotations(block.get("annotations", {}), f"{pointer}/annotations")


def _annotations(annotations: JsonObject, pointer: str) -> _Flaws:
    yield from _fields(annotations, pointer, optional={"audience": list})
    if any(role not in ("user", "assistant") for role in annotations.get("audience", [])):
        yield _Flaw(f"{pointer}/audience", "may hold only user and assistant")
    priority = annotations.get("priority", 0)
    if type(priority) not in (int, float) or not 0 <= priority <= 1:
        yield _Flaw(f"{pointer}/priority", f"is {_quoted(priority)}, and must be a number from 0 to 1")


def _resource(contents: Any, pointer: str, revision: str) -> _Flaws:
    yield from _fields(contents, pointer, {"uri": str}, {"mimeType": str})
    if "blob" in contents and not isinstance(contents.get("text"), str):
        yield from _base64(contents, pointer, "blob")
    else:
        yield from _fields(contents, pointer, {"text": str})


def _base64(holder: JsonObject, pointer: str, key: str) -> _Flaws:
    yield from _fields(holder, pointer, {key: str})
    data = "".join(holder[key].split())
    try:
        base64.b64decode(data + "=" * (-len(data) % 4), validate=True)
    except ValueError:
        yield _Flaw(f"{pointer}/{key}", "is not plain base64")


def _items(result: JsonObject, key: str, check: Callable[[Any, str], _Flaws]) -> _Flaws:
    yield from _fields(result, "", {key: list})
    for index, item in enumerate(result[key]):
        yield from check(item, f"/{key}/{index}")


def _fields(
    value: Any, pointer: str, required: dict[str, type] | None = None, optional: dict[str, Any] | None = None
) -> _Flaws:
    """Only the first flaw is ever taken, so the code after a call may rely on what the call checked."""
    if not isinstance(value, dict):
        yield _Flaw(pointer, f"is {_quoted(value)}, and must be an object")
    for key, expected in ((required or {}) | (optional or {})).items():
        if key not in value:
            if key in (required or {}):
                yield _Flaw(f"{pointer}/{key}", "is missing")
        elif type(value[key]) is not expected:
            yield _Flaw(f"{pointer}/{key}", f"is {_quoted(value[key])}, and must be {_TYPE_NAMES[expected]}")


def _quoted(value: Any) -> str:
    is_short = not isinstance(value, list | dict) and len(str(value)) <= 40
    return json.dumps(value, ensure_ascii=False) if is_short else _TYPE_NAMES.get(type(value), "a number")
