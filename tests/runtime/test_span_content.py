import json

import pytest

from ghostlab_formats.security.secrets import SecretMarkers
from ghostlab_models import open_model
from ghostlab_models.scripted import ScriptedEndpoint
from ghostlab_runtime import tracing
from ghostlab_runtime.span_content import LONGEST_CONTENT
from support.conversations import PANTRY
from support.targets import probing, stdio_target

SECRET = 'top "secret" value'


@pytest.mark.parametrize("asked", [True, False])
async def test_spans_hold_prompts_and_payloads_only_when_asked_and_never_a_secret(work, monkeypatch, asked):
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", str(asked))
    spans = []
    with (
        ScriptedEndpoint() as endpoint,
        tracing.scope(spans=spans, secret_markers=SecretMarkers({"TOKEN": SECRET}, "0")),
    ):
        async with probing(work, stdio_target(PANTRY)) as probe, open_model(work, endpoint.choice(), "judge") as model:
            await probe.call_tool("stock_get", {"item": "rice"})
            await model.text(f"{SECRET} {'long ' * LONGEST_CONTENT}")
    seen = {key: value for span in spans for key, value in span.attributes.items()}
    names = ("tool.call.arguments", "tool.call.result", "input.messages", "output.messages")
    arguments, result, prompt, reply = content = [seen.get(f"gen_ai.{name}") for name in names]
    if not asked:
        assert content == [None] * 4
        return
    assert (json.loads(arguments), "2 kg" in result) == ({"item": "rice"}, True)
    assert json.loads(reply)[0]["parts"] == [{"type": "text", "content": "Scripted reply."}]
    assert ("${TOKEN} long" in prompt, "secret" in prompt, len(prompt) < LONGEST_CONTENT + 50) == (True, False, True)
