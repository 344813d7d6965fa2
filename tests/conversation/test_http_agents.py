"""Agents behind HTTP, on a server of the test's own."""

import asyncio
import json
from pathlib import Path

import pytest
from aiohttp import web

from ghostlab._internal.inputs.under_test import UnderTest
from ghostlab_formats.errors import UsageError
from support.conversations import converse, hold, judged, saying, scenario, write


def events(*parts):
    return web.Response(text="".join(f"data: {part}\n\n" for part in parts), content_type="text/event-stream")


def delta(text):
    return json.dumps({"choices": [{"delta": {"content": text}}]})


def completion(**message):
    return web.json_response({"choices": [{"message": message}], "usage": {"prompt_tokens": 7, "completion_tokens": 3}})


ANSWERS = {
    "chat": lambda: completion(content="Hello there"),
    "stream": lambda: events(delta("Hello"), delta(" there"), "[DONE]"),
    "plain": lambda: web.json_response({"out": {"text": "Hello there"}, "thread": "t-1"}),
    "words": lambda: events("Hello", " there"),
    "cut": lambda: events(delta("Hello")),
    "error": lambda: events(delta("Hello"), '{"error": {"message": "Out of memory"}}'),
    "tools": lambda: completion(tool_calls=[{"id": "1"}]),
    **{str(status): lambda status=status: web.Response(status=status) for status in (401, 404, 429, 500)},
}


@pytest.fixture
async def desk():
    """Gives what holds a conversation with the agent at a path. Its `seen` has each request's headers and body."""
    ended = asyncio.Event()

    async def answer(request):
        runner.seen.append((request.headers, await request.json()))
        if request.match_info["kind"] == "silent":
            await ended.wait()
        return ANSWERS.get(request.match_info["kind"], web.Response)()

    def runner(kind, **settings):
        chat = {} if "body" in settings else {"api": "openai-chat"}
        return {"kind": "http", "url": f"http://127.0.0.1:{server.addresses[0][1]}/{kind}"} | chat | settings

    app, runner.seen = web.Application(), []
    app.router.add_post("/{kind}", answer)
    await (server := web.AppRunner(app)).setup()
    await web.TCPSite(server, "127.0.0.1", 0).start()
    yield runner
    ended.set()
    await server.cleanup()


@pytest.fixture
def alone():
    return {"under_test": UnderTest.of_agent(write(Path("desk.json"), {}))}


async def test_each_conversation_has_its_own_session_and_the_users_model_is_apart(
    work, desk, alone, endpoint, monkeypatch
):
    monkeypatch.setenv("DESK_TOKEN", "a-secret-for-the-desk")
    endpoint.script = lambda _: "Thanks. REHEARSAL_DONE"
    runner = desk("chat", headers={"Authorization": "Bearer ${DESK_TOKEN}"})
    for _ in range(2):
        conversation = await hold(
            work, runner, scenario("Hi", goal="Hi"), user={"kind": "builtin", "model": "openai:m"}, **alone
        )
    assert (conversation.status, conversation.usage["agent"].tokens, len(endpoint.requests)) == ("completed", 20, 2)
    assert [each["content"] for each in desk.seen[-1][1]["messages"]] == ["Hi", "Hello there", "Thanks."]
    first, second, third, fourth = (body["user"] for _, body in desk.seen)
    assert first == second != third == fourth
    assert {headers["authorization"] for headers, _ in desk.seen} == {"Bearer a-secret-for-the-desk"}


async def test_a_template_keeps_the_users_words_and_takes_the_agents_session(work, desk, alone):
    runner = desk("plain", body={"q": "Say: {message}", "id": "{session}"}, reply="/out/text", session="/thread")
    conversation = await hold(work, runner, scenario('"{session}" $HOME'), user=saying("More"), **alone)
    assert conversation.final_answer == "Hello there"
    assert [body for _, body in desk.seen] == [
        {"q": 'Say: "{session}" $HOME', "id": None},
        {"q": "Say: More", "id": "t-1"},
    ]


async def test_streams_are_joined_and_each_failure_has_its_owner(work, desk, alone):
    plain = {"body": {"q": "{message}"}}
    owners = [
        (desk("stream"), None),
        (desk("words", **plain), None),
        *((desk(kind), "agent") for kind in ("cut", "error", "tools", "500")),
        *((desk(kind), "harness") for kind in ("401", "404", "429", "plain")),
        (desk("plain", reply="/text", **plain), "harness"),
        (desk("silent", timeout_seconds=0.2), "harness"),
    ]
    for runner, owner in owners:
        conversation = await hold(work, runner, **alone)
        assert (conversation.owner, conversation.final_answer) == (owner, "" if owner else "Hello there"), runner


async def test_what_the_lab_cannot_see_is_never_passed_or_blamed(work, desk, alone):
    row = await judged(work, desk("chat"), scenario(expected_outcome={"forbidden_tools": ["delete"]}), **alone)
    assert (row.status, desk.seen) == ("skip", [])
    with pytest.raises(UsageError, match="cannot reach the lab's own copy"):
        await converse(work, desk("chat"))


def test_a_new_job_names_a_variable_in_place_of_the_agents_key(cli, tmp_path):
    runner = {"kind": "http", "api": "openai-chat", "url": "http://127.0.0.1:9/{session}"}
    write(tmp_path / "desk.json", {"runner": runner | {"headers": {"Authorization": "Bearer q7Zp2LmV9sKd4RtB"}}})
    done = cli("create", "--name", "desk", "--agent", "desk.json", "--no-discover", "--yes")
    saved = "".join(path.read_text() for path in (tmp_path / "jobs").rglob("*.*"))
    assert ("Bearer ${" in saved, "q7Zp2" in saved, "/{session}" in saved) == (True, False, True), done.stderr
