"""Each single change to a sound result is an error here exactly if one of the official clients refuses it."""

import copy
import re

import pytest

from ghostlab_discovery.lint import build_contract
from ghostlab_formats.targets.inventory import Inventory
from ghostlab_mcp.exchange import Exchange
from ghostlab_mcp.listing import read_list
from ghostlab_mcp.revisions import STATELESS_REVISION, ServerInfo
from ghostlab_mcp.shapes import LIST_KEYS, shape_findings
from support.official_clients import answering, objections, python_objection

HANDSHAKE_REVISION = "2025-11-25"
MISSING = "(left out)"
CHANGES = (MISSING, None, -1.5, True, "word", {})

ICONS = [{"src": "https://example.com/a.png", "mimeType": "image/png", "sizes": ["48x48"], "theme": "dark"}]
NOTES = {"audience": ["user"], "priority": 0.5, "lastModified": "2026-01-31T09:00:00+01:00"}
LABELS = {"name": "a", "title": "A", "description": "An a.", "icons": [], "_meta": {}}
SCHEMA = {"type": "object", "properties": {"city": {"type": "string", "x-mcp-header": "City"}}}
HINTS = {"title": "A", "readOnlyHint": True, "destructiveHint": False, "idempotentHint": True, "openWorldHint": False}
TOOL = LABELS | {"inputSchema": SCHEMA, "outputSchema": {"type": "object"}, "annotations": HINTS, "icons": ICONS}
RESOURCE = LABELS | {"uri": "file:///a", "mimeType": "text/plain", "size": 2, "annotations": {}}
BLOCKS = [
    {"type": "text", "text": "hi", "annotations": NOTES, "_meta": {}},
    {"type": "image", "data": "aGk=", "mimeType": "image/png"},
    {"type": "resource_link"} | RESOURCE,
    {"type": "resource", "resource": {"uri": "file:///a", "blob": "aGk="}},
]
CAPABILITIES = {
    "tools": {"listChanged": False},
    "resources": {"subscribe": False},
    "prompts": {},
    "logging": {},
    "experimental": {"a": {}},
}
INFO = {"name": "a", "version": "1", "title": "A", "websiteUrl": "https://example.com"}
RESULTS = {
    "initialize": {"protocolVersion": HANDSHAKE_REVISION, "capabilities": CAPABILITIES, "serverInfo": INFO},
    "server/discover": {"supportedVersions": [STATELESS_REVISION], "capabilities": CAPABILITIES, "instructions": "Hi"},
    "tools/list": {"tools": [TOOL | {"execution": {"taskSupport": "forbidden"}}]},
    "resources/list": {"resources": [RESOURCE | {"annotations": NOTES}]},
    "resources/templates/list": {"resourceTemplates": [LABELS | {"uriTemplate": "file:///{a}", "mimeType": "a/b"}]},
    "prompts/list": {"prompts": [LABELS | {"arguments": [{"name": "a", "description": "An a.", "required": True}]}]},
    "tools/call": {"content": BLOCKS, "isError": False, "structuredContent": {}, "_meta": {}},
    "prompts/get": {"description": "An a.", "messages": [{"role": "user", "content": {"type": "text", "text": "hi"}}]},
    "resources/read": {"contents": [{"uri": "file:///a", "text": "hi", "mimeType": "text/plain", "_meta": {}}]},
}
GREETINGS = {HANDSHAKE_REVISION: "initialize", STATELESS_REVISION: "server/discover"}

# The choice of revision, an empty list, and a result that must fit the tool's outputSchema.
JUDGED_ELSEWHERE = re.compile(
    "initialize/protocolVersion|server/discover/supportedVersions/0|tools/list/tools/0|tools/call/structuredContent"
)
# What the specification or JSON Schema rules out and the clients let pass, and a tool with no description.
STRICTER_THAN_CLIENTS = re.compile(
    "server/discover/(resultType|ttlMs|cacheScope)|resources/list/resources/0/uri"
    "|tools/list/tools/0/(description|execution.*|inputSchema/properties(/city(/type)?)?|outputSchema/type)"
)


def sound(method, revision):
    if revision != STATELESS_REVISION:
        return RESULTS[method]
    caching = {} if method in ("tools/call", "prompts/get") else {"ttlMs": 0, "cacheScope": "private"}
    return RESULTS[method] | {"resultType": "complete"} | caching


def paths(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else []
    for key, child in children:
        yield (*path, key)
        yield from paths(child, (*path, key))


def changed(result, path, value):
    holder = result = copy.deepcopy(result)
    for key in path[:-1]:
        holder = holder[key]
    if value == MISSING:
        del holder[path[-1]]
    else:
        holder[path[-1]] = value
    return result


def lint(revision, **lists):
    return build_contract(Inventory(protocol_version=revision, **lists)).findings


async def errors_in(method, result, revision):
    exchange = Exchange({"method": method, "params": {"name": "a"}}, {"result": result})
    found = list(shape_findings(exchange, revision))
    if method in LIST_KEYS:

        async def ask(*_):
            return exchange

        listing = await read_list(ask, method, ServerInfo(revision))
        key = "resource_templates" if "templates" in method else LIST_KEYS[method]
        found += listing.findings + lint(revision, **{key: listing.items})
    return [finding.message for finding in found if finding.severity == "error"]


@pytest.mark.parametrize("revision", GREETINGS)
async def test_an_error_is_what_an_official_client_refuses(revision):
    greeting = GREETINGS[revision]
    around = {method: sound(method, revision) for method in (greeting, "tools/list")}
    cases = [
        {"method": method, "results": around | {method: changed(result, path, value)}, "change": [path, value]}
        for method in RESULTS
        if method == greeting or method not in GREETINGS.values()
        for result in [sound(method, revision)]
        for path in [*paths(result), *([("nextCursor",)] if method in LIST_KEYS else [])]
        for value in CHANGES
        if path != ("nextCursor",) or value not in (MISSING, "word")
    ]

    passed, blamed = set(), set()
    for case, refusals in zip(cases, await objections(cases), strict=True):
        errors = await errors_in(case["method"], case["results"][case["method"]], revision)
        if bool(errors) != bool(refusals):
            (blamed if errors else passed).add("/".join([case["method"], *map(str, case["change"][0])]))

    assert len(cases) > 700
    assert sorted(spot for spot in passed if not JUDGED_ELSEWHERE.fullmatch(spot)) == []
    assert sorted(spot for spot in blamed if not STRICTER_THAN_CLIENTS.fullmatch(spot)) == []


@pytest.mark.parametrize(
    ("properties", "is_dropped"),
    [
        ({"a": {"type": "string", "x-mcp-header": "Two words"}}, True),
        ({"a": {"type": "number", "x-mcp-header": "A"}}, True),
        ({"a": {"type": "string", "x-mcp-header": "A"}, "b": {"type": "string", "x-mcp-header": "a"}}, True),
        ({"a": {"type": "array", "items": {"type": "string", "x-mcp-header": "A"}}}, True),
        ({"a": {"type": "object", "properties": {"b": {"type": "integer", "x-mcp-header": "B"}}}}, False),
    ],
)
async def test_a_header_that_makes_clients_drop_the_tool(properties, is_dropped):
    tools = [LABELS | {"inputSchema": {"type": "object", "properties": properties}}]
    results = {method: sound(method, STATELESS_REVISION) for method in ("server/discover", "tools/list")}
    results["tools/list"]["tools"] = tools

    refusal = await python_objection(answering(results), "tools/list")
    found = {
        revision: [each.severity for each in lint(revision, tools=tools) if each.kind == "invalid_schema"]
        for revision in GREETINGS
    }

    assert bool(refusal) == is_dropped
    assert found == {STATELESS_REVISION: ["error"] * is_dropped, HANDSHAKE_REVISION: ["warning"] * is_dropped}
