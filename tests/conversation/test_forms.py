"""A server's questions to the user, in mid-call."""

import asyncio

import pytest

from ghostlab_formats.conversations.form_answer import FormAnswer
from ghostlab_mcp.proxy import RecordingProxy
from ghostlab_mcp.waiting import ends_within
from support.conversations import hold, judged, scenario, script
from support.targets import probing, remote_target

SALES = script({"tool": "get_sales"})
STORY = scenario("How were sales in 2024?", expected_outcome={"must_include": ["Sales in 2024"]})
ACCEPT = {"action": "accept", "content": {"year": 2024}}
MODEL = {"kind": "builtin", "model": "openai:user"}


@pytest.fixture(params=["2025-11-25", "2026-07-28"])
def crm(request, crm_url):
    return remote_target(crm_url, revision=request.param).to_data()


def answering(answer):
    return {"kind": "script", "answers": {"get_sales": answer}}


async def test_a_model_fills_in_the_form_and_corrects_itself(work, crm, endpoint):
    replies = [{"action": "accept", "content": {"year": "last"}}, ACCEPT, "REHEARSAL_DONE"]
    endpoint.script = lambda _: replies.pop(0)
    held = await hold(work, SALES, STORY, user=MODEL, server=crm)
    assert (held.status, held.final_answer) == ("completed", "Sales in 2024")
    [asked] = held.tool_calls[0].elicitations
    assert (asked.message, asked.answer.to_data()) == ("For which year?", ACCEPT)
    first, second = (request.prompt for request in endpoint.requests[:2])
    assert all(part in first for part in ("For which year?", "How were sales in 2024?", STORY["goal"]))
    assert "'last' is not of type 'integer'" in second


async def test_a_model_that_cannot_fill_it_in_takes_the_blame(work, crm, endpoint):
    endpoint.script = lambda _: "Why do you ask?"
    row = await judged(work, SALES, STORY, user=MODEL, server=crm)
    assert (row.status, row.owner) == ("harness_error", "emulated_user")


@pytest.mark.parametrize(
    ("user", "status", "words"),
    [
        (answering(ACCEPT), "pass", "held"),
        (answering({"action": "decline"}), "fail", "lacks 'Sales in 2024'"),
        (answering({"action": "accept"}), "harness_error", "'year' is a required property"),
        ({"kind": "script"}, "skip", "asked 'For which year?', and nobody answered"),
    ],
)
async def test_a_script_answers_or_the_agent_is_not_blamed(work, crm, user, status, words):
    row = await judged(work, SALES, STORY, user=user, server=crm)
    assert (row.status, words in row.detail) == (status, True), row.detail
    assert row.skip_reason == ("unavailable" if status == "skip" else None)


async def test_the_users_time_is_not_the_servers(work, crm_url):
    async def slow_user(tool, question):
        await ends_within(2 * probe.timeout, asyncio.Event().wait())
        return FormAnswer(**ACCEPT)

    async with probing(work, remote_target(crm_url, revision="2025-11-25")) as probe:
        proxy = RecordingProxy(probe)
        await proxy.list_tools()
        proxy.ask_user, probe.timeout = slow_user, 2
        assert (await proxy.call_tool("get_sales", {})).status == "completed"
