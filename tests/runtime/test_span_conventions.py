import json
import sys

import pytest

from ghostlab_models import open_model
from ghostlab_models.scripted import ScriptedEndpoint
from ghostlab_runtime import tracing
from support.otlp import exported_spans, otlp_receiver
from support.programs import TIME_SERVER
from support.targets import probing, stdio_target

TRACED_SERVER = """
from mcp.server.mcpserver import MCPServer
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider

trace.set_tracer_provider(TracerProvider())
server = MCPServer("traced", log_level="ERROR")

@server.tool()
def whose_child() -> str:
    span = trace.get_current_span()
    return f"{span.context.trace_id:032x} {span.parent.span_id:016x}" if span.parent else "nobody's"

@server.resource("notes://today")
def today() -> str:
    return "Nothing"

server.run()
"""


@pytest.fixture
def traced_server(tmp_path):
    (tmp_path / "server.py").write_text(TRACED_SERVER)
    return [sys.executable, str(tmp_path / "server.py")]


@pytest.mark.parametrize("revision", ["2025-11-25", "2026-07-28"])
async def test_a_server_on_the_official_sdk_joins_the_trace(work, traced_server, revision, monkeypatch):
    spans = []
    with tracing.scope(spans=spans), tracing.span("case"):
        async with probing(work, stdio_target(traced_server, revision)) as probe:
            call = await probe.call_tool("whose_child", {})
            await probe.request("resources/read", {"uri": "notes://today"})
            refused = await probe.request("prompts/get", {"name": "absent"})
            monkeypatch.setenv("OTEL_PROPAGATORS", "none")
            assert (await probe.call_tool("whose_child", {})).text == "nobody's"
    by_name = {span.name: span for span in reversed(spans)}
    span = by_name["tools/call whose_child"]
    assert call.text == f"{span.trace_id} {span.span_id}"
    assert "traceparent" not in json.dumps(call.frames)
    assert dict(span.attributes) == {
        "mcp.method.name": "tools/call",
        "mcp.protocol.version": revision,
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "whose_child",
        "jsonrpc.request.id": str(call.request["id"]),
        "network.transport": "pipe",
    }
    assert by_name["resources/read"].attributes["mcp.resource.uri"] == "notes://today"
    assert by_name["prompts/get absent"].attributes["rpc.response.status_code"] == str(refused.error["code"])


async def test_a_model_request_is_a_client_span(work, monkeypatch):
    kinds = {}
    monkeypatch.setattr(tracing, "observers", [lambda span: kinds.update({span.name.split()[0]: span.kind})])
    with ScriptedEndpoint() as endpoint:
        async with open_model(work, endpoint.choice(), "judge") as model:
            await model.text("Hello")
    assert kinds["chat"] == "client"


def test_a_sampler_thins_out_only_what_is_exported(cli, tmp_path):
    with otlp_receiver() as (endpoint, exports):
        sampling = {"OTEL_TRACES_SAMPLER": "parentbased_traceidratio", "OTEL_TRACES_SAMPLER_ARG": "0"}
        env = {"OTEL_EXPORTER_OTLP_ENDPOINT": endpoint}
        check = ["check", "--suite", "smoke", "--output-dir"]
        assert cli(*check, "none", "--", TIME_SERVER, env=env | sampling, fork=False).returncode == 0
        assert exports == []
        assert cli(*check, "all", "--", TIME_SERVER, env=env, fork=False).returncode == 0

    def saved(folder):
        (file,) = (tmp_path / folder).rglob("spans.jsonl")
        return [json.loads(line) for line in file.read_text().splitlines()]

    assert sorted(span["name"] for span in saved("none")) == sorted(span["name"] for span in saved("all"))
    exported = {span.span_id.hex(): span for span, _ in exported_spans(exports)}
    assert exported.keys() >= {span["span_id"] for span in saved("all")}

    spans = {span["span_id"]: span for span in saved("none")}
    work_items = [span for span in spans.values() if "ghostlab.delivery" in span["attributes"]]
    assert len(work_items) > 3
    for item in work_items:
        assert spans[item["parent_id"]]["name"] == item["name"].replace("process", "send")
    for span in exported.values():
        attributes = {each.key: each.value.string_value for each in span.attributes}
        if span.kind in (span.SPAN_KIND_PRODUCER, span.SPAN_KIND_CONSUMER):
            assert attributes["messaging.system"] == "in_process"
            assert span.name == "{messaging_operation_name} {messaging_destination_name}".format_map(
                {key.replace(".", "_"): value for key, value in attributes.items()}
            )
        elif span.kind == span.SPAN_KIND_SERVER:
            assert (attributes["rpc.system.name"], attributes["rpc.method"]) == ("grpc", span.name)
            assert span.name.startswith("ghostlab_wire.v1.GatewayService/Submit")
