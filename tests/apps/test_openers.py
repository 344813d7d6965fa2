"""Of several tools that name one widget, the one that a host would open it with is chosen."""

import pytest

from ghostlab_mcp.apps.openers import openers


def tool(name, visibility=None, **hints):
    ui = {"resourceUri": "ui://map"} | ({} if visibility is None else {"visibility": visibility})
    return {"name": name, "annotations": hints, "_meta": {"ui": ui}}


@pytest.mark.parametrize(
    "tools",
    [
        [tool("poll", ["app"], readOnlyHint=True), tool("wanted")],
        [tool("poll", ["app"], readOnlyHint=True), tool("wanted", ["model"], readOnlyHint=True)],
        [tool("get_map"), tool("wanted", destructiveHint=False)],
        [tool("pin", destructiveHint=False), tool("wanted", readOnlyHint=True), tool("other", readOnlyHint=True)],
        [{"name": "plain"}, tool("wanted", ["app"])],
    ],
)
def test_the_models_safest_tool_opens_the_widget(tools):
    assert openers(tools) == {"ui://map": "wanted"}
