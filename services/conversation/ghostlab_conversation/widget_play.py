"""What the emulated user sees of widgets and, in apps mode, what it does to them."""

import json
import re
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, NamedTuple

from pydantic import ValidationError

from ghostlab_conversation.environment import Environment
from ghostlab_conversation.event_log import ConversationLog
from ghostlab_conversation.user_reply import LONGEST_AFTER_WIDGET, UserReply, read_user_reply
from ghostlab_formats.conversations.conversation import ToolCall, Turn
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import HarnessError
from ghostlab_formats.parsing.loose_json import as_object
from ghostlab_formats.targets.apps import Intent
from ghostlab_mcp.apps.bridge import WidgetCall
from ghostlab_mcp.apps.browser import NoBrowserError
from ghostlab_mcp.apps.resource import fetch_widget
from ghostlab_mcp.exchange import abridged, excerpt, text_of
from ghostlab_mcp.widgets import ui_resource

if TYPE_CHECKING:
    from ghostlab_mcp.apps.handling import Handling

MOST_ROUNDS = 6
MOST_INTENTS_A_ROUND = 10
_LONGEST_OUTLINE = 6000
_WORDLESS = "I have used the panel."
_ORDER = re.compile(r"^[ \t`]*WIDGET:(.*?)[ \t`]*$", re.MULTILINE)
_HOW_TO_USE = """\
To use it, write one line for each action, in place of your message or before it:
WIDGET: {"type": "choose", "target": "the label of a button, box or option"}
WIDGET: {"type": "type", "target": "the label of a field or slider", "value": "what you enter"}
If you write only such lines, you see the panel again."""

Ask = Callable[[str], Awaitable[str]]
"""Asks the emulated user for its reply, given the section of its prompt about widgets."""


class _Card(NamedTuple):
    call: ToolCall
    tool: JsonObject
    uri: str

    def to_data(self) -> JsonObject:
        fields, text = self.call.result.get("structuredContent") or {}, text_of(self.call.result)
        return {"tool": self.call.tool, "resource_uri": self.uri, "fields": abridged(fields), "text": abridged(text)}


class WidgetPlay:
    """The latest widget stays on the user's screen until another takes its place."""

    def __init__(self, environment: Environment, log: ConversationLog) -> None:
        self._environment = environment
        self._log = log
        self._browser = environment.browser
        self._screen = AsyncExitStack()
        self._open: Handling | None = None
        self._has_started = False

    async def aclose(self) -> None:
        self._open = None
        await self._screen.aclose()

    async def show(self, turn: Turn) -> None:
        if cards := self._cards(turn):
            self._log.add("widgets_shown", turn=turn.number, widgets=[card.to_data() for card in cards])
            if self._open:
                await self._open.tear_down()
                self._note_errors(turn.number, self._open.take_errors())
            await self.aclose()
            await self._load(cards[-1], turn.number)

    async def reply(self, turn: Turn, ask: Ask) -> UserReply:
        if self._open:
            return await self._play(self._open, turn.number, ask)
        if cards := [card.to_data() for card in self._cards(turn)]:
            shown = (
                excerpt(
                    json.dumps(card["fields"], ensure_ascii=False) if card["fields"] else card["text"], _LONGEST_OUTLINE
                )
                for card in cards
            )
            section = "".join(
                f"\nBeside its message the assistant shows you a panel with this in it:\n{each}\n" for each in shown
            )
            return read_user_reply(_ORDER.sub("", await ask(section)), LONGEST_AFTER_WIDGET)
        return read_user_reply(await ask(""))

    def _cards(self, turn: Turn) -> list[_Card]:
        proxies = self._environment.toolbox.proxies
        done = [call for call in turn.tool_calls if call.status == "completed" and call.server in proxies]
        tools = [(call, proxies[call.server].probe.tools.get(call.tool, {})) for call in done]
        return [_Card(call, tool, uri) for call, tool in tools if (uri := ui_resource(tool))]

    async def _load(self, card: _Card, number: int) -> None:
        if self._browser is None:
            return
        try:
            browser = await self._browser.start()
        except NoBrowserError as error:
            # To go on with text would pass a case whose widget was never used.
            self._log.add("apps_mode_unavailable", reason=str(error))
            raise HarnessError(f"Apps mode cannot show {card.uri}. {error}") from None
        from ghostlab_mcp.apps.handling import Handling
        from ghostlab_mcp.apps.view import open_view

        if not self._has_started:
            self._has_started = True
            self._log.add(
                "apps_mode_started",
                ui_tools=[each["name"] for each in self._environment.toolbox.listed if ui_resource(each)],
            )
        proxy = self._environment.toolbox.proxies[card.call.server]
        resource = await fetch_widget(proxy.probe, card.uri, await proxy.probe.list_all("resources/list"))
        if resource.excused:
            raise HarnessError(f"Apps mode cannot show {card.uri}. {resource.excused}")
        if not resource.facts().renderable:
            self._note_errors(number, [f"{card.uri} cannot be shown: {resource.error or 'it is empty'}"])
            return
        showing = WidgetCall(proxy, card.tool, resource, as_object(card.call.arguments), card.call.result)
        self._open = Handling(
            await self._screen.enter_async_context(open_view(browser, showing, self._environment.work.scrub))
        )
        await self._open.load()
        self._note_errors(number, self._open.take_errors())

    async def _play(self, widget: "Handling", number: int, ask: Ask) -> UserReply:
        feedback: list[str] = []
        for _ in range(1 if self._environment.participants.user.runner.is_scripted else MOST_ROUNDS):
            outline = excerpt(await widget.outline(), _LONGEST_OUTLINE)
            lines = ["", *feedback, "Beside the chat you see this panel:", outline, _HOW_TO_USE, ""]
            text = await ask("\n".join(lines))
            orders = _ORDER.findall(text)[:MOST_INTENTS_A_ROUND]
            feedback = [await self._obey(widget, order, number) for order in orders]
            reply = read_user_reply(_ORDER.sub("", text), LONGEST_AFTER_WIDGET)
            follow_ups = widget.take_messages()
            for content in follow_ups:
                self._log.add("widget_follow_up", turn=number, content=excerpt(content, LONGEST_AFTER_WIDGET))
            if reply.message or reply.done or follow_ups or not orders:
                return _with_context(widget, [*follow_ups, reply.message], done=reply.done)
        return _with_context(widget, [_WORDLESS], done=False)

    async def _obey(self, widget: "Handling", order: str, number: int) -> str:
        """What the user is told of it."""
        try:
            intent = Intent.model_validate_json(order)
        except ValidationError as error:
            return f"This action was not understood ({error.errors()[0]['msg']}): {excerpt(order.strip())}"
        outcome, calls = await widget.carry_out(intent)
        record = outcome.to_data() | {"tool_calls": [abridged(call.to_data()) for call in calls]}
        self._log.add("widget_interaction", turn=number, outcome=record)
        self._note_errors(number, widget.take_errors())
        await self._environment.work.progress("widget", f"{intent}: {outcome.error or 'done'}")
        return f"You did: {intent}." if outcome.ok else f"You could not: {intent}. {outcome.error}"

    def _note_errors(self, number: int, reasons: list[str]) -> None:
        for reason in reasons:
            self._log.add("widget_interaction_error", turn=number, reason=reason)


def _with_context(widget: "Handling", words: list[str], *, done: bool) -> UserReply:
    """A host gives the model a widget's latest context together with the user's next message."""
    message = " ".join(filter(None, words))
    if message and (context := widget.take_context()):
        message = f"{message} [From the widget: {context}]"
    return UserReply(excerpt(message, LONGEST_AFTER_WIDGET), done)
