"""An agent that is already running, behind HTTP."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import Any
from urllib.parse import quote

import httpx

from ghostlab_conversation.players.base import Player, PlayerContext, PlayerReply, out_of_time
from ghostlab_conversation.players.spending import Spending
from ghostlab_conversation.prompts import briefing
from ghostlab_formats.agents.models import Usage
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import AgentError, GhostlabError, HarnessError
from ghostlab_formats.targets.target import Connection
from ghostlab_mcp.exchange import Failure, NoReplyError, excerpt
from ghostlab_mcp.inbox import MAX_MESSAGE_BYTES, TOO_LARGE
from ghostlab_mcp.steps.asserting import value_at_pointer
from ghostlab_mcp.transports.web import EVENT_STREAM, HttpClient, media_type, read_body, read_events, refusal
from ghostlab_models.agents.turn import words_of
from ghostlab_models.token_counts import usage_of

_PLACEHOLDER = re.compile(r"\{(message|messages|session)\}")
_SET_UP_WRONGLY = {
    **dict.fromkeys((401, 403, 407), "Check the runner's `headers`."),
    429: "Lower --concurrency, or lift the limit for tests.",
}
_LINES_OF_JSON = ("application/x-ndjson", "application/jsonl")


@asynccontextmanager
async def open_http(context: PlayerContext) -> AsyncIterator[Player]:
    runner = context.participant.runner
    client = HttpClient(Connection(url=runner.url), context.work.settings.check_url)
    try:
        yield HttpPlayer(context, client)
    finally:
        await client.close()


class HttpPlayer(Player):
    """It has its own session id, cookies and messages, so that no conversation leaks into another."""

    is_briefed = True

    def __init__(self, context: PlayerContext, client: HttpClient) -> None:
        super().__init__(context)
        self._runner = context.participant.runner
        self._client = client
        self._session: Any = None if self._runner.session else context.session
        self._spending = Spending(context)
        self._has_replied = False
        told = briefing(context.participant, context.subject)
        self._messages = [{"role": "system", "content": told}] if told else []

    @property
    def usage(self) -> Usage:
        return self._spending.usage

    async def speak(self, prompt: str, turn: int) -> PlayerReply:
        self._messages.append({"role": "user", "content": prompt})
        try:
            async with asyncio.timeout(self._runner.timeout_seconds):
                parts, is_streamed = await self._ask()
            text = await self._read(parts, is_streamed=is_streamed)
        except TimeoutError:
            return PlayerReply(failure=out_of_time(self.context), timed_out=True, exit_code=None)
        except NoReplyError as error:
            return PlayerReply(failure=self._owned(error.failure), exit_code=None)
        self._messages.append({"role": "assistant", "content": text})
        self._has_replied = True
        return PlayerReply(text, session_id=str(self._session))

    async def _ask(self) -> tuple[list[str], bool]:
        """The body, or the data of each event."""
        session = str(self._session or "")
        url = httpx.URL(self._runner.url.replace("{session}", quote(session, safe="")))
        self._client.url = url
        self._client.headers = {
            name: value.replace("{session}", session)
            for name, value in ({"x-session-id": self.context.session} | self._runner.headers).items()
        }
        async with self._client.open("POST", {}, self._filled(self._body())) as response:
            if not response.is_success:
                raise refusal(response, await read_body(response))
            if media_type(response) == EVENT_STREAM:
                return await _events_of(response), True
            body = (await read_body(response)).decode("utf-8-sig", errors="replace")
            is_lines = media_type(response) in _LINES_OF_JSON
            return (list(filter(str.strip, body.split("\n"))) if is_lines else [body]), is_lines

    def _body(self) -> JsonObject:
        if self._runner.api == "plain":
            return self._runner.body
        return {
            "model": self._runner.model or "agent",
            "messages": "{messages}",
            "user": "{session}",
        } | self._runner.body

    def _filled(self, template: Any) -> Any:
        """A placeholder that is the whole of a text keeps its value's type."""
        values = {"message": self._messages[-1]["content"], "messages": self._messages, "session": self._session}
        if isinstance(template, dict):
            return {key: self._filled(value) for key, value in template.items()}
        if isinstance(template, list):
            return list(map(self._filled, template))
        if not isinstance(template, str):
            return template
        if whole := _PLACEHOLDER.fullmatch(template):
            return values[whole[1]]
        return _PLACEHOLDER.sub(lambda found: _as_text(values[found[1]]), template)

    async def _read(self, parts: list[str], *, is_streamed: bool) -> str:
        runner, said = self._runner, [part for part in parts if part != "[DONE]"]
        documents = list(map(_parsed, said))
        for document in (each for each in documents if isinstance(each, dict)):
            if document.get("error"):
                raise NoReplyError(Failure("crashed", f"It reported an error: {excerpt(words_of(document['error']))}"))
            if isinstance(found := value_at_pointer(document, runner.session or "/"), str | int) and runner.session:
                self._session = found
        if counts := [each["usage"] for each in documents if isinstance(each, dict) and each.get("usage")]:
            await self._spending.note(usage_of(counts[-1]) if isinstance(counts[-1], dict) else Usage(), is_total=False)
        if runner.api == "openai-chat":
            return _completion(documents, said, is_streamed=is_streamed, is_closed=len(said) < len(parts))
        if not runner.reply:
            return "".join(said)
        if runner.session and self._session is None:
            raise NoReplyError(Failure("malformed", f"Its answer has no session id at {runner.session}"))
        return "".join(_texts_at(runner.reply, documents, said))

    def _owned(self, failure: Failure) -> GhostlabError:
        """Until it has replied once, a refusal or an answer of another shape says that the runner is set up wrongly."""
        message, status = (
            f"The {self.context.role}'s URL gave no reply. {str(failure).rstrip('.')}.",
            failure.status or 0,
        )
        if status in _SET_UP_WRONGLY:
            return HarnessError(f"{message} {_SET_UP_WRONGLY[status]}")
        if failure.kind == "unreachable":
            return HarnessError(f"{message} Check that it is running.")
        if not self._has_replied and (failure.kind == "malformed" or (failure.kind == "http_error" and status < 500)):
            return HarnessError(f"{message} Check the runner's `url`, `api`, `body` and `reply`.")
        return AgentError(message)


async def _events_of(response: httpx.Response) -> list[str]:
    parts, size = [], 0
    async with aclosing(read_events(response, as_sent=True)) as events:
        async for event in events:
            if (size := size + len(event.data)) > MAX_MESSAGE_BYTES:
                raise NoReplyError(TOO_LARGE)
            parts.append(event.data.decode(errors="replace"))
            if event.name == "error":
                raise NoReplyError(Failure("crashed", f"It reported an error: {excerpt(parts[-1])}"))
            if parts[-1] == "[DONE]":
                break
    return parts


def _completion(documents: list[Any], said: list[str], *, is_streamed: bool, is_closed: bool) -> str:
    at = "/choices/0/delta" if is_streamed else "/choices/0/message"
    messages = [message for each in documents if isinstance(message := value_at_pointer(each, at), dict)]
    endings = [end for each in documents if isinstance(end := value_at_pointer(each, "/choices/0/finish_reason"), str)]
    if not messages:
        raise NoReplyError(Failure("malformed", f"Its answer is not a chat completion: {excerpt(''.join(said))}"))
    if is_streamed and not (is_closed or endings):
        raise NoReplyError(Failure("crashed", "Its stream ended in the middle of the reply"))
    text = "".join(words_of(message.get("content") or message.get("refusal")) for message in messages)
    if not text and any(message.get("tool_calls") for message in messages):
        raise NoReplyError(Failure("crashed", "It asked its client to call a tool, and was offered none"))
    return text


def _texts_at(pointer: str, documents: list[Any], said: list[str]) -> list[str]:
    if texts := [text for each in documents if isinstance(text := value_at_pointer(each, pointer), str)]:
        return texts
    raise NoReplyError(Failure("malformed", f"Its answer has no text at {pointer}: {excerpt(''.join(said))}"))


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
