import asyncio
import threading
import time
from dataclasses import replace

import pytest
from pydantic import BaseModel

from ghostlab_formats.agents.models import Budget, ModelChoice, Price, Provider
from ghostlab_formats.errors import BudgetExceededError, UsageError
from ghostlab_models import ModelUnavailableError, ToolAnswer, UnreadableReplyError, endpoint, open_model, run_usage
from ghostlab_models.backoff import retry_after_in
from ghostlab_models.scripted import ModelReply, ScriptedEndpoint
from support.judges import in_turn

OPERATORS_KEY = "operators-own-key"
LOOKUP = {"name": "pantry.look up", "description": "Finds an item.", "inputSchema": {"type": "object"}}


class Count(BaseModel):
    jars: int


@pytest.fixture(autouse=True)
def quick_and_keyless(monkeypatch):
    monkeypatch.setenv("GHOSTLAB_MODEL_FIRST_WAIT_SECONDS", "0")
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def scripted():
    with ScriptedEndpoint() as running:
        yield running


@pytest.fixture(params=["/v1/chat/completions", "/v1/responses", "/v1/messages"])
def choice(request, scripted, monkeypatch):
    if request.param == "/v1/responses":
        monkeypatch.setitem(endpoint.VENDOR_URLS, "openai", f"{scripted.url}/v1")
    yield scripted.choice(api="anthropic" if request.param == "/v1/messages" else "openai")
    assert {asked.path for asked in scripted.requests} == {request.param}


async def ask(work, choice, prompt="Hello", role="judge"):
    async with open_model(work, choice, role) as model:
        return await model.text(prompt)


async def test_a_tool_call_goes_there_and_back_under_its_own_name(work, scripted, choice):
    async with open_model(work, choice, "agent") as model:
        chat = model.chat("Be brief.", [LOOKUP])
        await chat.say("Hello")
        [offered] = scripted.requests[0].tools
        [call] = (await chat.say(f'[[call {offered} {{"item": "rice"}}]]')).calls
        step = await chat.answer([ToolAnswer(call, "2 kg")])
    assert " " not in offered
    assert (call.name, call.arguments, step.text) == ("pantry.look up", {"item": "rice"}, "Tool said: 2 kg")
    assert scripted.requests[-1].system == "Be brief."
    assert (model.usage.requests, model.usage.input_tokens, model.usage.output_tokens) == (3, 300, 60)


async def test_a_document_is_asked_for_again_with_what_was_wrong(work, scripted, choice):
    scripted.script = in_turn({"jars": "many"}, "", 'Here:\n```json\n{"jars": 3}\n```')
    async with open_model(work, choice, "generator") as model:
        assert await model.document("Count.", Count) == Count(jars=3)
    assert "jars: Input should be a valid integer" in scripted.requests[1].prompt


async def test_a_model_that_never_gives_the_document_is_given_up_on(work, scripted):
    scripted.script = lambda request: "Three, I think."
    async with open_model(work, scripted.choice(), "generator") as model:
        with pytest.raises(UnreadableReplyError, match="no JSON object"):
            await model.document("Count.", Count)
    assert model.usage.requests == 3


@pytest.mark.parametrize(("status", "tries"), [(400, 1), (401, 1), (429, 7), (500, 7)])
async def test_only_a_refusal_that_may_pass_is_retried(work, scripted, choice, status, tries):
    with pytest.raises(ModelUnavailableError, match=f"HTTP {status}: scripted failure"):
        await ask(work, choice, f"[[status {status}]]")
    assert len(scripted.requests) == tries


async def test_after_a_429_everyone_waits_as_long_as_the_provider_asks(work, scripted, choice):
    times = []
    replies = in_turn(ModelReply(status=429, retry_after=1), "fine")
    scripted.script = lambda request: times.append(time.time()) or replies(request)
    first = asyncio.create_task(ask(work, choice))
    await work.bus.state.wait(f"model-pause/{endpoint.find_endpoint(work, choice.provider).quota}")
    assert await asyncio.gather(first, ask(work, choice), ask(work, choice)) == ["fine"] * 3
    assert len(times) == 4
    assert min(times[1:]) >= times[0] + 1


async def test_a_retry_after_of_hours_ends_the_request(work, scripted):
    scripted.script = lambda request: ModelReply(status=429, retry_after=7200)
    with pytest.raises(ModelUnavailableError, match="429"):
        await ask(work, scripted.choice())
    assert len(scripted.requests) == 1


@pytest.mark.parametrize(("header", "seconds"), [("2.5", 2.5), ("Tue, 01 Jan 2019 00:00:00 GMT", 0), ("soon", None)])
def test_retry_after_is_seconds_or_a_date(header, seconds):
    assert retry_after_in({"retry-after": header}) == seconds


async def test_a_silent_provider_ends_at_the_timeout(work, scripted):
    released = threading.Event()
    scripted.script = lambda request: str(released.wait(60))
    with pytest.raises(ModelUnavailableError, match=r"did not answer within 0\.3 s"):
        await ask(work, scripted.choice(timeout_seconds=0.3))
    released.set()


@pytest.mark.parametrize("api", ["openai", "anthropic"])
async def test_an_endpoint_that_is_gone_is_named(work, api):
    with ScriptedEndpoint() as gone:
        choice = gone.choice(api=api)
    with pytest.raises(ModelUnavailableError, match=gone.url):
        await ask(work, choice)


async def test_all_roles_draw_on_one_budget_of_tokens(work, scripted):
    choice = scripted.choice(budget=Budget(max_tokens=240))
    await asyncio.gather(ask(work, choice, role="agent"), ask(work, choice, role="user"))
    with pytest.raises(BudgetExceededError, match="240 tokens"):
        await ask(work, choice)
    assert {role: used.tokens for role, used in (await run_usage(work)).items()} == {"agent": 120, "user": 120}
    assert len(scripted.requests) == 2


async def test_cost_follows_the_users_price_and_stops_the_run(work, scripted):
    choice = scripted.choice(prices={"scripted": Price(input=1000, output=5000)}, budget=Budget(max_cost_usd=0.3))
    await ask(work, choice)
    await ask(work, choice)
    with pytest.raises(BudgetExceededError, match=r"\$0.4000"):
        await ask(work, choice)


async def test_a_known_model_has_its_published_price_and_an_unknown_one_has_none(work, scripted):
    await ask(work, scripted.choice("gpt-4.1"), role="agent")
    await ask(work, scripted.choice("home-made"), role="user")
    spent = await run_usage(work)
    assert spent["agent"].cost_usd == pytest.approx((100 * 2 + 20 * 8) / 1e6)
    assert spent["user"].cost_usd is None


async def test_a_cost_limit_is_not_lifted_by_a_model_of_unknown_price(work, scripted):
    with pytest.raises(UsageError, match="needs the price of home-made"):
        await ask(work, scripted.choice("home-made", budget=Budget(max_cost_usd=1)))
    assert not scripted.requests


@pytest.mark.parametrize("api", ["openai", "anthropic"])
async def test_the_operators_key_goes_only_to_the_operators_endpoint(work, scripted, monkeypatch, api):
    shared = replace(work, settings=work.settings.model_copy(update={"shared": True, "allowed_urls": [scripted.url]}))
    with ScriptedEndpoint() as operators:
        monkeypatch.setenv(f"{api.upper()}_BASE_URL", operators.provider(api).base_url)
        for name in (f"{api.upper()}_API_KEY", "OPENAI_ORG_ID", "ANTHROPIC_AUTH_TOKEN"):
            monkeypatch.setenv(name, OPERATORS_KEY)
        for base_url in (None, scripted.provider(api).base_url):
            await ask(shared, ModelChoice(backend=api, model="m", provider=Provider(api=api, base_url=base_url)))
    assert [request.key for request in operators.requests] == [OPERATORS_KEY]
    [to_client] = scripted.requests
    assert OPERATORS_KEY not in str(to_client.headers)


async def test_a_shared_lab_calls_no_endpoint_that_its_operator_has_not_allowed(work, scripted):
    shared = replace(work, settings=work.settings.model_copy(update={"shared": True}))
    with pytest.raises(UsageError, match="GHOSTLAB_ALLOWED_URLS"):
        await ask(shared, scripted.choice())
    assert not scripted.requests


async def test_a_key_that_the_provider_echoes_is_hidden(work, scripted):
    scripted.script = lambda request: ModelReply(f"Wrong key: {request.key}", status=401)
    with pytest.raises(ModelUnavailableError, match=r"Wrong key: \[the key\]$"):
        await ask(work, scripted.choice())


async def test_with_no_key_the_variable_is_named(work):
    with pytest.raises(ModelUnavailableError, match="set ANTHROPIC_API_KEY"):
        await ask(work, ModelChoice(backend="anthropic", model="m", provider=Provider(api="anthropic")))
