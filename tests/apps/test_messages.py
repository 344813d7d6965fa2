"""The lab's host accepts, refuses and drops the same messages as the official SDK's AppBridge."""

import json
import subprocess
from collections import Counter

from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_mcp.apps.bridge import Bridge, WidgetCall
from ghostlab_mcp.apps.resource import WidgetResource
from ghostlab_mcp.probe import open_probe
from ghostlab_mcp.proxy import RecordingProxy
from support.programs import ROOT
from support.targets import PATIENT, server_command, stdio_target

SDK = ROOT / ".tools/node/node_modules/@modelcontextprotocol/ext-apps/dist/src/app-bridge.js"
TEXT = {"type": "text", "text": "Hi"}
NOTED = TEXT | {"annotations": {"audience": ["user"], "priority": 0.5}, "_meta": {}}
MEDIA = [{"type": kind, "data": "AAA=", "mimeType": f"{kind}/x"} for kind in ("image", "audio")]
FILES = [
    {"type": "resource", "resource": {"uri": "file:///a", "mimeType": "text/plain", "text": "a"}},
    {"type": "resource", "resource": {"uri": "file:///b", "blob": "AAAA"}},
    {"type": "resource_link", "uri": "file:///c", "name": "c", "title": "C", "size": 1},
]
REQUESTS = {
    "ui/initialize": {
        "protocolVersion": "2026-01-26",
        "appInfo": {"name": "a", "version": "1", "title": "A", "icons": [{"src": "a.png", "sizes": ["any"]}]},
        "appCapabilities": {
            "tools": {"listChanged": True},
            "availableDisplayModes": ["pip"],
            "experimental": {"a": {}},
        },
    },
    "ui/message": {"role": "user", "content": [NOTED, *MEDIA, *FILES]},
    "ui/open-link": {"url": "https://example.invalid/"},
    "ui/download-file": {"contents": FILES},
    "ui/update-model-context": {"content": [TEXT], "structuredContent": {"a": 1}},
    "ui/request-display-mode": {"mode": "fullscreen"},
    "tools/call": {"name": "show_sound", "arguments": {"a": 1}, "_meta": {"progressToken": 1}},
    "resources/read": {"uri": "note://a"},
    "resources/list": {"cursor": "a"},
    "ping": {},
    **{method: {} for method in ("initialize", "tools/list", "prompts/get", "ui/openLink", "ui/set-view-state")},
}
NOTIFICATIONS = {
    "ui/notifications/initialized": {},
    "ui/notifications/size-changed": {"width": 1, "height": 2.5},
    "ui/notifications/request-teardown": {},
    "notifications/message": {"level": "info", "logger": "a", "data": "b"},
    "ui/size-changed": {},
}


def variants(value):
    """The value with one part left out, added, or replaced by one of each type."""
    yield from (None, True, 7, 1.5, "?", [], {}, TEXT)
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from ([*value[:index], other, *value[index + 1 :]] for other in variants(item))
    elif isinstance(value, dict):
        yield value | {"extra": 1}
        for key, item in value.items():
            yield {other: value[other] for other in value if other != key}
            yield from (value | {key: other} for other in variants(item))


def messages():
    for method, params in (REQUESTS | NOTIFICATIONS).items():
        told = {"jsonrpc": "2.0", "method": method, "params": params}
        asked = told | {"id": 1}
        yield from (told, asked)
        for message in variants(asked if method in REQUESTS else told):
            # The server, and not the host, knows that it has no tool of this name.
            if isinstance(message, dict) and message.get("params") != REQUESTS["tools/call"] | {"name": "?"}:
                yield message


async def our_outcome(showing, message):
    replies = []

    async def post(reply):
        replies.append(reply)

    bridge = Bridge(showing, {"displayMode": "inline"}, post)
    await bridge.receive(message)
    outcome = "dropped" if bridge.problems.findings or message.get("jsonrpc") != "2.0" else "taken"
    if replies:
        outcome = "refused" if "error" in replies[0] else "answered"
    assert outcome != "refused" or bridge.problems.findings
    return outcome


async def test_each_message_fares_as_with_the_official_bridge(work):
    sent = list(messages())
    script = [ROOT / "tests/apps/app_bridge.mjs", SDK]
    printed = subprocess.run(["node", *script], input=json.dumps(sent), capture_output=True, text=True, check=True)
    official = json.loads(printed.stdout)
    assert min(Counter(official)[each] for each in ("answered", "refused", "taken", "dropped")) > 20
    async with open_probe(
        work, stdio_target(server_command("widgets", "sound")), SandboxConfig(), timeout=PATIENT
    ) as probe:
        showing = WidgetCall(RecordingProxy(probe, approvals=Approvals()), {}, WidgetResource("ui://sound"), {}, None)
        ours = [await our_outcome(showing, message) for message in sent]
    assert [case for case in zip(official, ours, sent, strict=True) if case[0] != case[1]] == []
