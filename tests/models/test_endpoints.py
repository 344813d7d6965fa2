"""What real endpoints do, each played by the scripted one."""

import asyncio
import json
import threading
import time

import pytest
from pydantic import BaseModel

from ghostlab._internal.inputs.models import choose_model
from ghostlab_formats.agents.endpoint import ModelEndpoint
from ghostlab_formats.agents.models import Budget, Price, Usage
from ghostlab_formats.errors import BudgetExceededError, UsageError
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.text.tool_results import result_text
from ghostlab_models import ModelUnavailableError, open_model, run_usage
from ghostlab_models.answers import cut_prompt, early_end_of
from ghostlab_models.endpoint import Endpoint
from ghostlab_models.scripted import ModelReply, ScriptedEndpoint
from ghostlab_models.time_limits import time_limit
from ghostlab_models.transport import http_client
from support.judges import in_turn


class Count(BaseModel):
    jars: int


@pytest.fixture
def scripted(monkeypatch):
    monkeypatch.setenv("GHOSTLAB_MODEL_FIRST_WAIT_SECONDS", "0")
    with ScriptedEndpoint() as running:
        yield running


def choice_on(scripted, wire, **settings):
    choice = scripted.choice(api="anthropic" if wire == "messages" else "openai", **settings)
    choice.provider.wire = "responses" if wire == "responses" else None
    return choice


async def ask(work, choice, prompt="Hello", role="agent"):
    async with open_model(work, choice, role) as model:
        return await model.text(prompt)


def ending(reason, **message):
    return {
        "choices": [{"index": 0, "finish_reason": reason, "message": {"role": "assistant", "content": "I"} | message}]
    }


async def test_a_reply_that_the_model_did_not_end_is_the_labs_failure_and_is_billed(work, scripted):
    cases = [
        ("chat", ending("length"), "cut off"),
        ("chat", ending("content_filter"), "withheld"),
        ("chat", ending("stop", content=None, refusal="No."), "withheld"),
        ("chat", ending("error"), "broke off"),
        ("responses", {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}, "cut off"),
        ("messages", {"stop_reason": "max_tokens"}, "cut off"),
        ("messages", {"stop_reason": "refusal"}, "withheld"),
    ]
    for wire, overrides, words in cases:
        scripted.script = in_turn(ModelReply("I", overrides=overrides))
        with pytest.raises(ModelUnavailableError, match=words):
            await ask(work, choice_on(scripted, wire))
    assert (await run_usage(work))["agent"].tokens == 120 * len(scripted.requests)
    streamed = {"type": "message_delta", "delta": {"stop_reason": "max_tokens"}}
    assert "cut off" in str(early_end_of("m", f"event: message_delta\ndata: {json.dumps(streamed)}\n\n"))


async def test_an_error_inside_a_200_is_retried_if_it_may_pass(work, scripted):
    def failing(code):
        return ModelReply(overrides={"choices": None, "error": {"code": code, "message": "Upstream is down"}})

    scripted.script = in_turn(failing(502), "fine", failing(402))
    assert await ask(work, scripted.choice()) == "fine"
    with pytest.raises(ModelUnavailableError, match="Upstream is down"):
        await ask(work, scripted.choice())
    assert len(scripted.requests) == 3


async def test_only_the_judge_is_kept_from_sampling_and_every_reply_has_a_limit(work, scripted):
    for wire, role in [("chat", "judge"), ("chat", "user"), ("responses", "judge"), ("messages", "agent")]:
        await ask(work, choice_on(scripted, wire), role=role)
    judge, user, responses, agent = (request.body for request in scripted.requests)
    assert (judge["temperature"], judge["seed"], responses["temperature"], "temperature" in user) == (0, 1, 0, False)
    assert {judge["max_tokens"], user["max_tokens"], responses["max_output_tokens"], agent["max_tokens"]} == {16_000}
    assert "cache_control" in agent["messages"][-1]["content"][-1]


async def test_what_an_endpoint_refuses_is_replaced_and_not_sent_again(work, scripted):
    def choosy(request):
        refusals = {
            "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.": "max_tokens" in request.body,
            "'temperature' does not support 0 with this model.": "temperature" in request.body,
            "This response_format type is unavailable now": "json_schema" in request.body.get("response_format", {}),
        }
        return next((ModelReply(words, status=400) for words in refusals if refusals[words]), {"jars": 3})

    scripted.script = choosy
    for _ in range(2):
        async with open_model(work, scripted.choice(), "judge") as model:
            assert await model.document("Count.", Count) == Count(jars=3)
    last = scripted.requests[-1].body
    assert (last["response_format"], last["max_completion_tokens"]) == ({"type": "json_object"}, 16_000)
    assert len(scripted.requests) == 5


async def test_a_context_with_no_room_for_the_output_limit_is_asked_without_one(work, scripted):
    words = "This model's maximum context length is 8192 tokens. However, you requested 16009 tokens"
    refusal = ModelReply(f"{words} (9 in the messages, 16000 in the completion).", status=400)
    scripted.script = lambda request: refusal if 16_000 in request.body.values() else "fine"
    assert await ask(work, scripted.choice()) == "fine"


async def test_a_model_that_needs_the_responses_api_gets_it_behind_any_address(work, scripted):
    refusal = ModelReply("To use function tools, use /v1/responses.", status=400)
    scripted.script = lambda request: "fine" if request.path == "/v1/responses" else refusal
    choice = scripted.choice()
    choice.provider.base_url += "/chat/completions?api-version=2025-04-01-preview"
    assert await ask(work, choice) == "fine"
    assert [(request.query, request.headers["api-key"]) for request in scripted.requests] == [
        ("api-version=2025-04-01-preview", choice.provider.api_key)
    ] * 2


async def test_a_proxy_is_for_other_machines(work, scripted, monkeypatch):
    with ScriptedEndpoint() as proxy:
        for name in ("no_proxy", "NO_PROXY", "https_proxy", "HTTPS_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("all_proxy", proxy.url.replace("http", "socks"))
        assert [await ask(work, choice_on(scripted, wire)) for wire in ("chat", "messages")] == ["Scripted reply."] * 2
        remote = Endpoint("openai", "https://models.example.invalid/v1", "key")
        assert remote.http_proxy == proxy.url.replace("http", "socks5")
        await http_client(remote).aclose()


async def test_a_server_that_cuts_the_prompt_is_noticed(work, scripted):
    for read, words in [(2048, 2400), (700, 3000)]:
        scripted.script = in_turn(ModelReply("Fine.", input_tokens=read))
        with pytest.raises(ModelUnavailableError, match="its server cut the prompt"):
            await ask(work, scripted.choice(), "rice " * words)
    assert await ask(work, scripted.choice(), "rice " * 690) == "Fine."


async def test_a_prompt_that_was_read_whole_is_not_taken_for_a_cut_one(work, scripted):
    scripted.script = in_turn(ModelReply("Fine.", input_tokens=1024))
    assert await ask(work, scripted.choice(), "rice " * 900) == "Fine."
    # Servers leave the reasoning of earlier turns out of the prompt.
    scripted.script = in_turn(f"<think>{'hm ' * 2000}</think>Fine.", ModelReply("Yes.", input_tokens=300))
    async with open_model(work, scripted.choice(), "agent") as model:
        chat = model.chat()
        assert [(await chat.say(text)).text for text in ("Hello", "Sure?")] == ["Fine.", "Yes."]
    thought = {"type": "reasoning", "content": [{"text": "hm " * 2000}]}
    assert cut_prompt("m", {"input": [thought]}, Usage(input_tokens=300)) is None


async def test_a_request_that_times_out_counts_against_the_budget(work, scripted):
    over = threading.Event()
    scripted.script = lambda request: str(over.wait(30))
    choice = scripted.choice(timeout_seconds=0.2, budget=Budget(max_tokens=1000))
    try:
        for failure in (ModelUnavailableError, BudgetExceededError):
            with pytest.raises(failure):
                await ask(work, choice, "rice " * 1000)
    finally:
        over.set()


async def test_waiting_behind_our_own_requests_is_no_time_out(work, scripted):
    slot = threading.Lock()

    def one_at_a_time(request):
        with slot:
            time.sleep(0.4)
        return "fine"

    async def turn():
        async with open_model(work, scripted.choice(timeout_seconds=2), "agent") as model, time_limit(2):
            return await model.text("Hello")

    await ask(work, scripted.choice())
    scripted.script = one_at_a_time
    assert await asyncio.gather(*(turn() for _ in range(7))) == ["fine"] * 7


@pytest.mark.parametrize(("usage", "tokens"), [(None, range(1000, 1100)), ({"total_tokens": 5000}, [5000])])
async def test_what_an_endpoint_does_not_count_is_estimated(work, scripted, usage, tokens):
    scripted.script = in_turn(ModelReply("Fine.", overrides={"usage": usage}))
    choice = scripted.choice(prices={"scripted": Price(input=1000, output=1000)}, budget=Budget(max_cost_usd=1))
    assert await ask(work, choice, "rice" * 1000) == "Fine."
    with pytest.raises(BudgetExceededError):
        await ask(work, choice)
    spent = (await run_usage(work))["agent"]
    assert (spent.tokens in tokens, str(spent).endswith("(estimated)")) == (True, True)


async def test_many_requests_at_once_keep_to_the_budget(work, scripted):
    scripted.script = in_turn(ModelReply("Fine.", input_tokens=10**6, output_tokens=0))
    choice = scripted.choice(prices={"scripted": Price(input=1, output=1)}, budget=Budget(max_cost_usd=3))
    ended = await asyncio.gather(*(ask(work, choice) for _ in range(12)), return_exceptions=True)
    assert (len(scripted.requests), sum(isinstance(each, BudgetExceededError) for each in ended)) == (3, 9)


def test_an_endpoint_of_its_own_gets_only_the_key_that_it_names(monkeypatch):
    for name, value in {"OPENAI_API_KEY": "vendors", "OWN_KEY": "own", "OPENAI_BASE_URL": "http://127.0.0.1:1"}.items():
        monkeypatch.setenv(name, value)

    def provider(**endpoint):
        found = choose_model(Secrets(), model="openai:m", endpoint=ModelEndpoint(**endpoint)).provider
        return found.base_url, found.api_key

    assert provider(base_url="http://127.0.0.1:2") == ("http://127.0.0.1:2", None)
    assert provider(base_url="http://127.0.0.1:2", api_key_env="OWN_KEY") == ("http://127.0.0.1:2", "own")
    assert provider(base_url="http://127.0.0.1:2", api="anthropic") == ("http://127.0.0.1:1", "vendors")
    with pytest.raises(UsageError, match="UNSET_URL"):
        provider(base_url="${UNSET_URL}")


def test_a_model_reads_every_part_of_a_result():
    content = [
        {"type": "resource", "resource": {"uri": "note://1", "text": "Buy rice"}},
        {"type": "resource", "resource": {"uri": "note://2", "blob": "AAAA"}},
        {"type": "resource_link", "uri": "note://3"},
        {"type": "image", "data": "AAAA"},
    ]
    text = result_text({"content": content, "structuredContent": {"kilos": 2}})
    assert [part for part in ("Buy rice", "note://3", "[image]", '"kilos": 2', "AAAA") if part not in text] == ["AAAA"]
