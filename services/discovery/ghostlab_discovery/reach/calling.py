"""Making a call that is remembered, and making remembered calls again with new markers and ids."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import partial
from typing import Any

from ghostlab_discovery.history import Origin, PastCall
from ghostlab_discovery.reach.ownership import keeps_to_own_data
from ghostlab_discovery.sequences.performing import perform, refused
from ghostlab_discovery.server import Server
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.trials import CallTrial, Trials
from ghostlab_discovery.values.data import leaves, value_at, with_value
from ghostlab_discovery.values.markers import MARKER
from ghostlab_formats.document import JsonObject
from ghostlab_formats.jobs.steps import Step
from ghostlab_formats.security.secrets import map_strings

NOT_OUR_DATA = "The lab did not send it, since it could change what this run did not make."


async def make_call(server: Server, step: Step) -> PastCall:
    tool = server.tools.get(step.tool)
    if tool is None:
        return remember(server, step, await perform(Trials(server), step))
    if server.why_withheld(tool) or not keeps_to_own_data(server, tool, step.arguments):
        return PastCall(step, tool, refused(step, NOT_OUR_DATA))
    return remember(server, step, await Trials(server).attempt_call(tool, step.arguments))


async def call_as_given(server: Server, tool: Tool, arguments: JsonObject) -> PastCall:
    """For the user's own arguments, which may name anything."""
    step = Step(tool=tool.name, arguments=arguments)
    return remember(server, step, await Trials(server).attempt_call(tool, arguments))


def remember(server: Server, step: Step, trial: CallTrial) -> PastCall:
    call = PastCall(step, server.tools.get(step.tool), trial)
    server.history.record(call)
    server.note_blobs(trial.exchange)
    if call.succeeded and call.tool:
        server.working[step.tool] = step.arguments
    return call


class Repeater:
    """Each call gets new markers, and the ids that the repeated calls before it returned."""

    def __init__(self, server: Server, send: Callable[[Step], Awaitable[PastCall]] | None = None) -> None:
        self.server = server
        self._send = send or partial(make_call, server)
        self.texts: dict[str, str] = {}
        """What stands for each marker of the original calls."""
        self.calls: dict[PastCall, PastCall] = {}
        """The latest repeat of each original call."""

    def fork(self) -> "Repeater":
        other = Repeater(self.server, self._send)
        other.texts, other.calls = dict(self.texts), dict(self.calls)
        return other

    def renew(self, call: PastCall, texts: Mapping[str, str] | None = None) -> None:
        self.texts |= {marker: self.server.new_marker() for marker in call.born} | dict(texts or {})

    def stand_in(self, call: PastCall, other: PastCall) -> None:
        """Takes another call of the same tool for its repeat."""
        self.calls[call] = other
        for path, value in leaves(call.arguments):
            if value in call.born and isinstance(text := value_at(other.arguments, path), str):
                self.texts[value] = text

    def step_of(self, call: PastCall) -> Step:
        data: JsonObject = map_strings(call.step.to_data(), self.translate)
        for path, origin in call.inputs.items():
            if (value := self._now(origin)) is not None:
                was = value_at(call.arguments, path)
                data = with_value(data, ("arguments", *path), str(value) if isinstance(was, str) else _number(value))
        return Step.model_validate(data)

    def translate(self, text: str) -> str:
        return MARKER.sub(lambda found: self.texts.get(found[0], found[0]), text)

    async def repeat(self, call: PastCall, texts: Mapping[str, str] | None = None) -> PastCall:
        """`texts` says what to send for some of its markers."""
        self.renew(call, texts)
        return await self.send(call, self.step_of(call))

    async def send(self, call: PastCall, step: Step) -> PastCall:
        made = await self._send(step)
        if made.succeeded:
            self.calls[call] = made
        return made

    async def repeat_all(self, calls: Iterable[PastCall], texts: Mapping[str, str] | None = None) -> list[PastCall]:
        """Those that succeed again."""
        made = [await self.repeat(call, texts) for call in calls]
        return [call for call in made if call.succeeded]

    def _now(self, origin: Origin) -> Any:
        """The value that the repeat gave in the same place: in the same record, or else at the same position."""
        source, fact = self.calls.get(origin.call), origin.fact
        if source is None:
            return None
        then, now = ([each for each in call.facts if each[1:3] == fact[1:3]] for call in (origin.call, source))
        if fact.beside:
            then = [each for each in then if each.beside == fact.beside]
            now = [each for each in now if each.beside and each.beside in self.translate(fact.beside)] or now[
                -len(then) :
            ]
        return now[min(then.index(fact), len(now) - 1)].value if now else None


def _number(value: Any) -> Any:
    return int(value) if isinstance(value, str) and value.isdecimal() else value
