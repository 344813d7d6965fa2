"""Results are judged by the revision that the server chose."""

import pytest

from ghostlab_mcp.exchange import Exchange
from ghostlab_mcp.shapes import shape_findings

BLOCKS = [
    {"type": "text", "text": "hi", "annotations": {"audience": ["user"], "priority": 0.5}},
    {"type": "image", "data": "aGk=", "mimeType": "image/png"},
    {"type": "audio", "data": "aGk=", "mimeType": "audio/wav"},
    {"type": "resource_link", "uri": "file:///a", "name": "a"},
    {"type": "resource", "resource": {"uri": "file:///a", "blob": "aGk="}},
]


def pointers(method, result, revision):
    exchange = Exchange({"method": method, "params": {"name": "a"}}, {"result": result})
    return [finding.pointer for finding in shape_findings(exchange, revision)]


@pytest.mark.parametrize(
    ("result", "revision", "expected"),
    [
        ({"content": BLOCKS}, "2024-11-05", ["/result/content/2/type"]),
        ({"content": BLOCKS}, "2025-03-26", ["/result/content/3/type"]),
        ({"content": BLOCKS}, "2025-06-18", []),
        ({"content": BLOCKS}, "2026-07-28", ["/result/resultType"]),
        ({"content": [], "structuredContent": [1]}, "2025-11-25", ["/result/structuredContent"]),
        ({"content": [], "structuredContent": [1], "resultType": "complete"}, "2026-07-28", []),
        ({"resultType": "input_required", "requestState": "7"}, "2026-07-28", []),
        ({"resultType": "input_required"}, "2026-07-28", ["/result/inputRequests"]),
        ({"content": [BLOCKS[1] | {"data": "data:image/png;base64,aGk="}]}, "2025-11-25", ["/result/content/0/data"]),
    ],
)
def test_the_revision_decides(result, revision, expected):
    assert pointers("tools/call", result, revision) == expected
