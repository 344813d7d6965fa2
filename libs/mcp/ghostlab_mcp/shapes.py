"""Whether a result has the shape that its revision requires. Definitions inside lists are left to the lint."""

import base64
from collections.abc import Iterator
from functools import cache
from typing import Any

from ghostlab_formats.checks.finding_kinds.protocol import MALFORMED_CONTENT, MALFORMED_RESULT
from ghostlab_formats.checks.findings import Finding, Kind
from ghostlab_formats.parsing.loose_json import as_object, object_at
from ghostlab_mcp.definition_shapes import ANNOTATIONS, IMPLEMENTATION, RESOURCE, ROLE
from ghostlab_mcp.exchange import Exchange, place_of
from ghostlab_mcp.revisions import DEFAULT_ANSWERS, ELICITATION, STATELESS_REVISION
from ghostlab_mcp.shape_rules import (
    ARRAY,
    BOOLEAN,
    INTEGER,
    OBJECT,
    TEXT,
    Flaw,
    ShapeCheck,
    all_of,
    array_of,
    fields,
    is_number,
    map_of,
    one_of,
    value_that,
)

LIST_KEYS = {
    "tools/list": "tools",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
    "prompts/list": "prompts",
}
_CONTENT_KEYS = {"tools/call": "content", "prompts/get": "messages", "resources/read": "contents"}
_CACHEABLE = {*LIST_KEYS, "resources/read", "server/discover"}
_BLOCK_SINCE = {"text": "", "image": "", "resource": "", "audio": "2025-03-26", "resource_link": "2025-06-18"}


def shape_findings(exchange: Exchange, revision: str) -> Iterator[Finding]:
    if (result := exchange.result) is None:
        return
    interim = _interim_shape(exchange, revision)
    for kind, shape in ({MALFORMED_RESULT: interim} if interim else _shapes(exchange.method, revision)).items():
        if flaw := next(shape(result), None):
            message = f"In the result of {exchange.method}, {flaw.pointer.removeprefix('/')} {flaw.problem}."
            yield kind.at(place_of(exchange.request), message, pointer=f"/result{flaw.pointer}", frames=exchange.frames)


def _interim_shape(exchange: Exchange, revision: str) -> ShapeCheck | None:
    """Of a result that is not the request's last."""
    result = as_object(exchange.result)
    if revision != STATELESS_REVISION:
        is_a_task = "task" in result and "task" in as_object(exchange.request.get("params"))
        return fields({"task": _task(revision)}) if is_a_task else None
    if result.get("resultType") == "task" and exchange.method == "tools/call":
        return _task(revision)
    return _question if result.get("resultType") == "input_required" and exchange.method in _CONTENT_KEYS else None


@cache
def _shapes(method: str, revision: str) -> dict[Kind, ShapeCheck]:
    shapes = {MALFORMED_RESULT: _result(method, revision)}
    if key := _CONTENT_KEYS.get(method):
        block = _block(revision)
        item = {"content": block, "messages": fields({"role": ROLE, "content": block}), "contents": _contents}[key]
        shapes[MALFORMED_CONTENT] = lambda result: (
            fields({key: array_of(item)})(result) if isinstance(result.get(key), list) else iter(())
        )
    return shapes


def _result(method: str, revision: str) -> ShapeCheck:
    required: dict[str, ShapeCheck] = {}
    optional = {"_meta": OBJECT}
    if revision == STATELESS_REVISION:
        required["resultType"] = one_of("complete")
        if method in _CACHEABLE:
            required |= {"ttlMs": _MILLISECONDS, "cacheScope": one_of("public", "private")}
    if method in LIST_KEYS:
        required[LIST_KEYS[method]] = array_of(OBJECT)
        optional["nextCursor"] = _CURSOR
    elif method == "initialize":
        required |= {"protocolVersion": TEXT, "capabilities": _CAPABILITIES_WITH_TASKS, "serverInfo": IMPLEMENTATION}
        optional["instructions"] = TEXT
    elif method == "server/discover":
        required |= {"supportedVersions": array_of(TEXT), "capabilities": _CAPABILITIES}
        optional["instructions"] = TEXT
    elif method in _CONTENT_KEYS:
        required[_CONTENT_KEYS[method]] = ARRAY
    if method == "prompts/get":
        optional["description"] = TEXT
    elif method == "tools/call":
        optional |= {"isError": BOOLEAN} | ({} if revision == STATELESS_REVISION else {"structuredContent": OBJECT})
    return all_of(fields(required, optional), _task(revision)) if method == "tasks/get" else fields(required, optional)


def _task(revision: str) -> ShapeCheck:
    lifetime = value_that(lambda value: value is None or is_number(value), "a number or null")
    status = one_of("working", "input_required", "completed", "failed", "cancelled")
    required = {"taskId": TEXT, "status": status, "createdAt": TEXT, "lastUpdatedAt": TEXT}
    required["ttlMs" if revision == STATELESS_REVISION else "ttl"] = lifetime
    return fields(required, {"statusMessage": TEXT, "inputRequests": map_of(_input_request)})


def _input_request(value: Any) -> Iterator[Flaw]:
    yield from fields({"method": one_of(*DEFAULT_ANSWERS)}, {"params": OBJECT})(value)
    if (method := as_object(value).get("method")) == ELICITATION:
        own = {"url": TEXT} if object_at(value, "params").get("mode") == "url" else {"requestedSchema": OBJECT}
        yield from fields({"params": fields({"message": TEXT} | own)})(value)
    elif method == "sampling/createMessage":
        yield from fields({"params": fields({"messages": array_of(fields({"role": ROLE})), "maxTokens": INTEGER})})(
            value
        )


def _question(result: Any) -> Iterator[Flaw]:
    yield from fields(optional={"inputRequests": map_of(_input_request), "requestState": TEXT})(result)
    if not result.get("inputRequests") and "requestState" not in result:
        yield Flaw("is missing, and so is requestState", ("inputRequests",))


def _block(revision: str) -> ShapeCheck:
    common = fields({"type": one_of(*_BLOCK_SINCE)}, {"annotations": ANNOTATIONS, "_meta": OBJECT})
    media = fields({"mimeType": TEXT, "data": _BASE64})
    own = {"text": fields({"text": TEXT}), "resource": fields({"resource": _contents}), "resource_link": RESOURCE}

    def shape(block: Any) -> Iterator[Flaw]:
        yield from common(block)
        if (kind := str(as_object(block).get("type"))) in _BLOCK_SINCE:
            if revision < _BLOCK_SINCE[kind]:
                yield Flaw(f"is {kind}, which came with {_BLOCK_SINCE[kind]}; the server chose {revision}", ("type",))
            yield from own.get(kind, media)(block)

    return shape


def _contents(value: Any) -> Iterator[Flaw]:
    is_binary = "blob" in as_object(value) and not isinstance(value.get("text"), str)
    body = {"blob": _BASE64} if is_binary else {"text": TEXT}
    return fields({"uri": TEXT} | body, {"mimeType": TEXT, "_meta": OBJECT})(value)


def _is_base64(value: Any) -> bool:
    try:
        data = "".join(value.split())
        base64.b64decode(data + "=" * (-len(data) % 4), validate=True)
    except (AttributeError, ValueError):
        return False
    return True


_BASE64 = value_that(_is_base64, "plain base64")
_MILLISECONDS = value_that(lambda value: is_number(value) and value >= 0 and value % 1 == 0, "an integer, 0 or more")
_CURSOR = value_that(lambda value: value is None or isinstance(value, str), "a string")  # Null is an `empty_cursor`.
_CHANGING = {"listChanged": BOOLEAN}
_CAPABILITIES = fields(
    optional={
        **dict.fromkeys(("tools", "prompts"), fields(optional=_CHANGING)),
        "resources": fields(optional=_CHANGING | {"subscribe": BOOLEAN}),
        **dict.fromkeys(("logging", "completions"), OBJECT),
        **dict.fromkeys(("experimental", "extensions"), map_of(OBJECT)),
    }
)
_TASK_REQUESTS = fields(optional={"tools": fields(optional={"call": OBJECT})})
_TASKS = fields(optional={"list": OBJECT, "cancel": OBJECT, "requests": _TASK_REQUESTS})
_CAPABILITIES_WITH_TASKS = all_of(_CAPABILITIES, fields(optional={"tasks": _TASKS}))
