"""Results are judged by the revision that the server chose, and as the official types judge them."""

import copy

import pytest
from mcp_types.methods import SERVER_RESULTS
from pydantic import TypeAdapter, ValidationError

from ghostlab_mcp.exchange import Exchange
from ghostlab_mcp.shapes import shape_findings

BLOCKS = [
    {"type": "text", "text": "hi", "annotations": {"audience": ["user"], "priority": 0.5}},
    {"type": "image", "data": "aGk=", "mimeType": "image/png"},
    {"type": "audio", "data": "aGk=", "mimeType": "audio/wav"},
    {"type": "resource_link", "uri": "file:///a", "name": "a"},
    {"type": "resource", "resource": {"uri": "file:///a", "blob": "aGk="}},
]
RESULTS = {
    "tools/call": {"content": BLOCKS, "isError": False, "structuredContent": {}},
    "prompts/get": {"messages": [{"role": "user", "content": BLOCKS[0]}]},
    "resources/read": {"contents": [{"uri": "file:///a", "text": "hi", "mimeType": "text/plain"}]},
    "initialize": {"protocolVersion": "x", "capabilities": {"tools": {}}, "serverInfo": {"name": "a", "version": "1"}},
}
MISSING = object()


def pointers(method, result, revision):
    exchange = Exchange({"method": method, "params": {"name": "a"}}, {"result": result})
    return [finding.pointer for finding in shape_findings(exchange, revision)]


def paths(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else []
    for key, child in children:
        yield (*path, key)
        yield from paths(child, (*path, key))


def changed(result, path, value):
    holder = result = copy.deepcopy(result)
    for key in path[:-1]:
        holder = holder[key]
    if value is MISSING:
        del holder[path[-1]]
    else:
        holder[path[-1]] = value
    return result


@pytest.mark.parametrize("method", RESULTS)
def test_every_single_change_is_judged_as_the_official_types_judge_it(method):
    official = TypeAdapter(SERVER_RESULTS[method, "2025-11-25"])
    for path in paths(RESULTS[method]):
        for value in (MISSING, 7, "word", [], {}):
            result = changed(RESULTS[method], path, value)
            try:
                official.validate_python(result, strict=True)
                is_sound = True
            except ValidationError:
                is_sound = False
            assert (pointers(method, result, "2025-11-25") == []) == is_sound, (path, value)


@pytest.mark.parametrize(
    ("result", "revision", "expected"),
    [
        ({"content": BLOCKS}, "2024-11-05", ["/result/content/2/type"]),
        ({"content": BLOCKS}, "2025-03-26", ["/result/content/3/type"]),
        ({"content": BLOCKS}, "2025-06-18", []),
        ({"content": BLOCKS}, "2026-07-28", ["/result/resultType"]),
        ({"content": [], "structuredContent": [1]}, "2025-11-25", ["/result/structuredContent"]),
        ({"content": [], "structuredContent": [1], "resultType": "complete"}, "2026-07-28", []),
        ({"content": [BLOCKS[1] | {"data": "data:image/png;base64,aGk="}]}, "2025-11-25", ["/result/content/0/data"]),
    ],
)
def test_the_revision_decides(result, revision, expected):
    assert pointers("tools/call", result, revision) == expected
