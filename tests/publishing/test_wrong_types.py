"""Whatever stands at whatever key, the result is findings or a message, and never a traceback."""

import json

import pytest

from ghostlab_formats.errors import UsageError
from support.published import described, manifest, pack, package, save, server_json, setting

VARIABLE = {"name": "A", "value": "{b}", "variables": {"b": {"default": "c", "choices": ["c"]}}}
ARGUMENTS = [{"type": "named", "name": "--a", "default": "1"}]
REMOTE = {"type": "sse", "url": "https://{a}.example.com", "variables": {"a": {"default": "b"}}, "headers": [VARIABLE]}


def spoilt(value):
    yield from (None, 7, "\0[", [[]], {"a": None})
    if isinstance(value, dict):
        yield from (value | {key: other} for key, part in value.items() for other in spoilt(part))
    elif isinstance(value, list) and value:
        yield from ([other, *value[1:]] for other in spoilt(value[0]))


@pytest.mark.parametrize(
    "data",
    [
        server_json(package(environmentVariables=[VARIABLE], runtimeArguments=ARGUMENTS)),
        server_json(remotes=[REMOTE]),
        server_json(package("mcpb", "a.mcpb")) | {"icons": [{"src": "https://example.com"}]},
        manifest("${user_config.a}", env={"A": "b"}, user_config={"a": setting(default=["b"])}, tools=[{"name": "a"}]),
    ],
)
def test_no_value_brings_a_traceback(tmp_path, data):
    path, refused = save(tmp_path, data), []
    pack(tmp_path / "a.mcpb")
    for each in spoilt(data):
        path.write_text(json.dumps(each))
        try:
            described(path)
        except UsageError as error:
            refused.append(str(error))
    assert refused
    assert [message for message in refused if not any(name in message for name in (path.name, "almanac"))] == []
