"""What a widget may send to its host. The shapes are those that the official SDK's `AppBridge` accepts."""

from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from ghostlab_formats.document import JsonObject
from ghostlab_mcp.exchange import excerpt


def _object(required: JsonObject | None = None, **optional: Any) -> JsonObject:
    return {"type": "object", "properties": (required or {}) | optional, "required": list(required or {})}


def _list(item: JsonObject) -> JsonObject:
    return {"type": "array", "items": item}


def _only(required: JsonObject, **optional: Any) -> JsonObject:
    return _object(required, **optional) | {"additionalProperties": False}


_TEXT = {"type": "string"}
_NUMBER = {"type": "number"}
_ID = {"type": ["string", "integer"]}
# As browsers decode it: white space and a lack of padding are allowed.
_BASE64 = _TEXT | {"pattern": r"^[A-Za-z0-9+/\s]*(=\s*){0,2}$"}
_MODE = {"enum": ["inline", "fullscreen", "pip"]}
_LEVEL = {"enum": ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"]}
_ICONS = _list(_object({"src": _TEXT}, mimeType=_TEXT, sizes=_list(_TEXT), theme={"enum": ["light", "dark"]}))
_ANNOTATIONS = _object(
    audience=_list({"enum": ["user", "assistant"]}), priority=_NUMBER | {"minimum": 0, "maximum": 1}, lastModified=_TEXT
)
_CONTENTS = _object({"uri": _TEXT}, mimeType=_TEXT, _meta=_object()) | {
    "if": _object({"text": _TEXT}),
    "else": _object({"blob": _BASE64}),
}
_BLOCKS = {
    "text": _object({"text": _TEXT}),
    "image": _object({"data": _BASE64, "mimeType": _TEXT}),
    "audio": _object({"data": _BASE64, "mimeType": _TEXT}),
    "resource": _object({"resource": _CONTENTS}),
    "resource_link": _object(
        {"uri": _TEXT, "name": _TEXT}, title=_TEXT, description=_TEXT, mimeType=_TEXT, size=_NUMBER, icons=_ICONS
    ),
}


def _blocks(*types: str) -> JsonObject:
    cases = [{"if": _object({"type": {"const": name}}), "then": _BLOCKS[name]} for name in types]
    block = _object({"type": {"enum": list(types)}}, annotations=_ANNOTATIONS, _meta=_object())
    return _list(block | {"allOf": cases})


_APP = _object({"name": _TEXT, "version": _TEXT}, title=_TEXT, description=_TEXT, websiteUrl=_TEXT, icons=_ICONS)
_CAPABILITIES = _object(
    experimental=_object() | {"additionalProperties": _object()},
    tools=_object(listChanged={"type": "boolean"}),
    availableDisplayModes=_list(_MODE),
)

REQUESTS = {
    "ui/initialize": _object({"appInfo": _APP, "appCapabilities": _CAPABILITIES, "protocolVersion": _TEXT}),
    "ui/open-link": _object({"url": _TEXT}),
    "ui/download-file": _object({"contents": _blocks("resource", "resource_link")}),
    # The specification's own example has one block where its schema, and so every host, wants a list.
    "ui/message": _object({"role": {"enum": ["user"]}, "content": _blocks(*_BLOCKS)}),
    "ui/update-model-context": _object(content=_blocks(*_BLOCKS), structuredContent=_object()),
    "ui/request-display-mode": _object({"mode": _MODE}),
    "tools/call": _object({"name": _TEXT}, arguments=_object()),
    "resources/read": _object({"uri": _TEXT}),
    **dict.fromkeys(("resources/list", "resources/templates/list", "prompts/list"), _object(cursor=_TEXT)),
    "ping": _object(),
}
NOTIFICATIONS = {
    "ui/notifications/initialized": _object(),
    "ui/notifications/size-changed": _object(width=_NUMBER, height=_NUMBER),
    "ui/notifications/request-teardown": _object(),
    "notifications/message": _object({"level": _LEVEL, "data": {}}, logger=_TEXT),
    **dict.fromkeys(("notifications/cancelled", "notifications/progress"), _object()),
    "notifications/tools/list_changed": _object(),
}

_PAYLOAD = _object(_meta=_object(progressToken=_ID))
_ENVELOPES = {
    "method": _only({"jsonrpc": {}, "method": _TEXT}, id=_ID, params=_PAYLOAD),
    "error": _only({"jsonrpc": {}, "error": _object({"code": {"type": "integer"}, "message": _TEXT})}, id=_ID),
    "result": _only({"jsonrpc": {}, "id": _ID, "result": _PAYLOAD}),
}


def envelope_flaw(message: JsonObject) -> str:
    """Why it is no JSON-RPC message. A host drops such a thing, and answers nothing."""
    return _flaw(_ENVELOPES[next((key for key in _ENVELOPES if key in message), "result")], message, "message")


def params_flaw(method: str, params: JsonObject) -> str:
    return _flaw((REQUESTS | NOTIFICATIONS)[method], params, "params")


def _flaw(schema: JsonObject, value: JsonObject, name: str) -> str:
    error = best_match(Draft202012Validator(schema).iter_errors(value))
    if error is None:
        return ""
    place = name + error.json_path.removeprefix("$")
    match error.validator:
        case "required":
            return f"{place} lacks {', '.join(key for key in error.validator_value if key not in error.instance)}"
        case "type":
            return f"{place} is not of type {error.validator_value}"
        case "enum":
            return f"{place} must be {' or '.join(error.validator_value)}"
        case "pattern":
            return f"{place} is not plain base64"
    return f"{place}: {excerpt(error.message)}"
