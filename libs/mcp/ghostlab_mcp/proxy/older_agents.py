"""Puts what a server said in one revision of the protocol into a form that an agent's older revision can hold."""

import json
from typing import Any

from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.loose_json import as_object, object_at
from ghostlab_mcp.exchange import text_of
from ghostlab_mcp.revisions import STATELESS_REVISION

# The first revision with each kind of block. Revisions are dates, so they compare as text.
_BLOCKS_SINCE = {"audio": "2025-03-26", "resource_link": "2025-06-18"}


def tool_for_a_handshake(tool: JsonObject, server_revision: str) -> JsonObject:
    """What the server's own revision forbids is passed on, since a real agent would meet it too."""
    tool = {key: value for key, value in tool.items() if key != "execution"}  # The lab runs its tasks for the agent.
    if server_revision != STATELESS_REVISION:
        return tool
    fitted = tool | {key: _with_plain_properties(tool[key]) for key in ("inputSchema", "outputSchema") if key in tool}
    if object_at(tool, "outputSchema").get("type") != "object":
        fitted.pop("outputSchema", None)
    return fitted


def result_for(agent_revision: str, result: JsonObject, server_revision: str) -> JsonObject:
    """Of a tool call or a prompt. What the agent cannot take as data, it gets as text."""

    def fit(block: Any) -> Any:
        since = _BLOCKS_SINCE.get(str(as_object(block).get("type")), "")
        if not agent_revision < since <= server_revision:
            return block
        return _as_text({key: value for key, value in block.items() if key != "data"})

    fitted = dict(result)
    if isinstance(result.get("content"), list):
        fitted["content"] = list(map(fit, result["content"]))
    if isinstance(result.get("messages"), list):
        fitted["messages"] = [
            each | {"content": fit(each["content"])} if "content" in as_object(each) else each
            for each in result["messages"]
        ]
    if server_revision == STATELESS_REVISION and not isinstance(result.get("structuredContent", {}), dict):
        value = fitted.pop("structuredContent")
        if isinstance(fitted.get("content"), list) and not _is_spelt_in(text_of(result), value):
            fitted["content"].append(_as_text(value))
    return fitted


def _with_plain_properties(schema: Any) -> Any:
    """`true` and `false` are schemas too, but a handshake's client takes only objects here."""
    if not (properties := object_at(as_object(schema), "properties")):
        return schema
    as_objects: JsonObject = {
        name: {} if each else {"not": {}} for name, each in properties.items() if isinstance(each, bool)
    }
    return schema | {"properties": properties | as_objects}


def _is_spelt_in(text: str, value: Any) -> bool:
    try:
        return bool(text == value or json.loads(text) == value)
    except (ValueError, RecursionError):
        return False


def _as_text(value: Any) -> JsonObject:
    return {"type": "text", "text": json.dumps(value, ensure_ascii=False)}
