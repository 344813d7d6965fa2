"""The emulated user and a widget, in mid-conversation."""

import sys

from ghostlab_models.scripted import ScriptedEndpoint
from support.conversations import EXAMPLES, converse, saying, scenario, script, target
from support.targets import server_command

CINEMA = target([sys.executable, EXAMPLES / "apps/cinema.py"])
SHOW_SEATS = {"tool": "show_seats"}


async def hold(work, agent, user, server, *, apps_mode):
    request = await converse(work, agent, scenario("A seat, please"), user=user, server=server)
    request.participants.apps_mode = apps_mode
    return (await work.call(request, key="held")).conversation


def events(turn, kind):
    return [event for event in turn.widget_events if event["type"] == kind]


async def with_model_user(work, monkeypatch, replies, *, apps_mode):
    with ScriptedEndpoint(lambda _: replies.pop(0)) as endpoint:
        for name, value in endpoint.env.items():
            monkeypatch.setenv(name, value)
        user = {"kind": "builtin", "model": "openai:user"}
        held = await hold(work, script(SHOW_SEATS, reply="Pick a seat."), user, CINEMA, apps_mode=apps_mode)
    return held, [request.text for request in endpoint.requests]


async def test_the_user_sees_the_tree_corrects_itself_and_books_a_seat(work, monkeypatch):
    replies = [
        'WIDGET: {"type": "choose", "target": "B7"}\nWIDGET: click it',
        'WIDGET: {"type": "choose", "target": "A2"}\n'
        'WIDGET: {"type": "type", "value": "Ada"}\nWIDGET: {"type": "submit"}',
        "REHEARSAL_DONE",
    ]
    held, prompts = await with_model_user(work, monkeypatch, replies, apps_mode=True)
    assert held.status == "completed", held.detail
    assert 'radio "A2"' in prompts[0]
    assert "nothing labelled 'B7'" in prompts[1]
    assert "not understood" in prompts[1]
    outcomes = [event["outcome"] for event in events(held.turns[0], "widget_interaction")]
    assert [outcome["ok"] for outcome in outcomes] == [False, True, True, True]
    assert [(call["tool"], call["status"]) for call in outcomes[-1]["tool_calls"]] == [("book_seat", "completed")]
    assert held.turns[1].user == "Seat A2 is booked for Ada. Snack: None."
    assert [call.tool for call in held.tool_calls] == ["show_seats"]


async def test_without_apps_mode_the_user_reads_the_widgets_data(work, monkeypatch):
    held, prompts = await with_model_user(work, monkeypatch, ["REHEARSAL_DONE"], apps_mode=False)
    assert '"A10"' in prompts[0]
    assert "WIDGET:" not in prompts[0]
    assert events(held.turns[0], "widgets_shown")[0]["widgets"][0]["resource_uri"] == "ui://cinema/seats.html"


async def test_a_tool_that_only_apps_may_call_is_closed_to_the_agent(work):
    agent = script({"tool": "book_seat", "arguments": {"seat": "A1", "name": "Ada"}})
    held = await hold(work, agent, saying("REHEARSAL_DONE"), CINEMA, apps_mode=False)
    assert [tool["name"] for tool in held.tools] == ["show_seats"]
    assert held.tool_calls[0].failure_cause == "permission_denied"


async def test_a_widgets_error_is_recorded(work):
    user = saying('WIDGET: {"type": "choose", "target": "Peek"}')
    server = target(server_command("widgets", "hidden_tool"))
    held = await hold(work, script({"tool": "show_hidden_tool"}), user, server, apps_mode=True)
    assert "visibility leaves out apps" in events(held.turns[0], "widget_interaction_error")[0]["reason"]


async def test_a_click_that_lands_and_does_not_get_the_thing_done_is_no_success(work):
    orders = ['"choose", "target": "Order"', '"submit"', '"type", "value": "Ada"', '"submit"']
    user = saying("\n".join(f'WIDGET: {{"type": {order}}}' for order in orders))
    server = target(server_command("widgets", "form"))
    held = await hold(work, script({"tool": "show_form"}), user, server, apps_mode=True)
    outcomes = [event["outcome"] for event in events(held.turns[0], "widget_interaction")][:4]
    assert [(outcome.get("error") or "").partition(" Its controls")[0] for outcome in outcomes] == [
        'A click on the text "Order" did nothing.',
        "The browser did not send the form, because of Name: Please fill out this field.",
        "",
        'The button "Submit" calls get_refusal, which failed: Sold out.',
    ]


async def test_without_a_browser_the_case_is_the_labs_failure(work, monkeypatch):
    monkeypatch.setenv("GHOSTLAB_BROWSER", "no-such-browser")
    server = target(server_command("widgets", "sound"))
    held = await hold(work, script({"tool": "show_sound"}), saying("Thanks"), server, apps_mode=True)
    assert (held.owner, "no-such-browser" in held.detail) == ("harness", True)


async def test_a_page_that_the_server_rightly_withholds_is_not_the_widgets_error(work):
    server = target(server_command("widgets", "locked"))
    held = await hold(work, script({"tool": "show_locked"}), saying("Thanks"), server, apps_mode=True)
    assert (held.owner, "resources/read was not served" in held.detail) == ("harness", True)


async def test_a_widget_that_is_replaced_is_torn_down_first(work):
    server = target(server_command("widgets", "late_farewell"))
    agent = script({"tool": "show_late_farewell"})
    agent["turns"] *= 2
    held = await hold(work, agent, saying("Again"), server, apps_mode=True)
    assert "After ui/resource-teardown" in events(held.turns[1], "widget_interaction_error")[0]["reason"]
