"""What a rule works with: a recipe that it can play again and again, and a way to say what it suspects."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from ghostlab_discovery.budget import CallBudget
from ghostlab_discovery.effects.watch import CONTROL_SECONDS
from ghostlab_discovery.history import PastCall, is_answered_alike
from ghostlab_discovery.reach.calling import Repeater, make_call
from ghostlab_discovery.rules.recipe import Recipe
from ghostlab_discovery.server import Server
from ghostlab_discovery.values.slots import Slot
from ghostlab_formats.checks.findings import Kind, Severity
from ghostlab_formats.document import JsonObject
from ghostlab_formats.jobs.assertions import Assertion
from ghostlab_formats.jobs.steps import ExpectedReply, Step

T = TypeVar("T")


class NotComparableError(Exception):
    """A call that the rule needs was refused, or a control showed that the server is not of the kind it assumes."""


class ServerBrokeError(Exception):
    """A call crashed the server or hung. That is the finding, and nothing more can be compared."""


@dataclass
class Suspicion:
    kind: Kind
    message: str
    calls: list[PastCall]
    """Those that show it, without their setup. The last one is where it shows."""
    assertions: list[Assertion] = field(default_factory=list)
    """What a sound server's last reply satisfies."""
    expect: ExpectedReply = "success"
    severity: Severity | None = None
    slot: Slot | None = None
    tool: str = ""
    """The tool at fault, if it is not the recipe's."""
    got: str = ""
    """The part of the last reply that matters."""
    controls: dict[PastCall, list[Assertion]] = field(default_factory=dict)
    """What earlier replies must satisfy, or the last assertion would fail for want of data."""
    may_be_refused: PastCall | None = None
    """One of the calls, which a sound server may refuse."""


Trial = Callable[["Experiment"], Awaitable[Suspicion | None]]
"""It must give the same outcome on any server in the same state, since it is run again to confirm."""


@dataclass
class Experiment:
    server: Server
    recipe: Recipe
    budget: CallBudget
    breadth: int
    recipes: Mapping[str, Recipe]
    """Those of other tools that have been learned."""
    calls: list[PastCall] = field(default_factory=list)
    setups: list[PastCall] = field(default_factory=list)
    _shared: "Scene | None" = None

    def with_recipe(self, recipe: Recipe) -> "Experiment":
        return replace(self, recipe=recipe, _shared=None)

    async def scene(self, texts: Mapping[str, str] | None = None, recipe: Recipe | None = None) -> "Scene":
        """The recipe's setup, made anew. `texts` says what to send for some of its markers."""
        scene = Scene(self, recipe or self.recipe, Repeater(self.server, self.send))
        self.setups += await scene.repeater.repeat_all(scene.recipe.setup, texts)
        return scene

    async def arguments(self) -> JsonObject:
        """Of the recipe's call, for trials that only read, and so can share one setup."""
        return (await self.shared_scene()).step().arguments

    async def repeat(self, read: PastCall) -> PastCall:
        return await (await self.shared_scene()).repeater.repeat(read)

    async def shared_scene(self) -> "Scene":
        if self._shared is None:
            self._shared = await self.scene()
        return self._shared

    async def attempt_with(self, slot: Slot, value: Any) -> PastCall:
        """The recipe's call with one other value. The setup is made anew only if a call may have used it up."""
        scene = await self.shared_scene()
        call = await scene.fork().attempt(values={slot: value})
        if call.succeeded and self.recipe.tool.works_once:
            self._shared = None
        return call

    async def ask(self, arguments: JsonObject) -> PastCall:
        return await self.send(Step(tool=self.recipe.tool.name, arguments=arguments))

    async def answer(self, arguments: JsonObject) -> PastCall:
        require(not self.recipe.tool.input.rejects(arguments))
        call = await self.ask(arguments)
        require(call.succeeded)
        return call

    async def send(self, step: Step) -> PastCall:
        self.budget.spend()
        self.calls.append(call := await make_call(self.server, step))
        if call.trial.reading == "lost":
            raise ServerBrokeError
        return call

    def use_as_it_stands(self) -> None:
        """On the server where the recipe was learned, its setup is there already."""
        self._shared = Scene(self, self.recipe, Repeater(self.server, self.send))


Rule = Callable[[Experiment], Iterator[Trial]]


@dataclass
class Scene:
    experiment: Experiment
    recipe: Recipe
    repeater: Repeater

    def fork(self) -> "Scene":
        return Scene(self.experiment, self.recipe, self.repeater.fork())

    def text(self, marker: str) -> str:
        """What this scene last sent for one of the recipe's markers."""
        return self.repeater.translate(marker)

    def step(self) -> Step:
        """The recipe's call, with this scene's markers and ids."""
        return self.repeater.step_of(self.recipe.call)

    def made(self, call: PastCall) -> PastCall:
        require(call in self.repeater.calls)
        return self.repeater.calls[call]

    async def make(self, call: PastCall, texts: Mapping[str, str] | None = None) -> PastCall:
        """One of the setup's calls, again."""
        made = await self.repeater.repeat(call, texts)
        require(is_answered_alike(made, call))
        return made

    async def attempt(
        self, texts: Mapping[str, str] | None = None, values: Mapping[Slot, Any] = {}, without: Collection[Slot] = ()
    ) -> PastCall:
        """The recipe's call, with other `values`, and `without` some parameters."""
        self.repeater.renew(self.recipe.call, texts)
        arguments = self.step().arguments
        for slot in without:
            arguments = slot.drop(arguments)
        for slot, value in values.items():
            arguments = slot.put(arguments, value)
        require(not self.recipe.tool.input.rejects(arguments))
        return await self.repeater.send(self.recipe.call, Step(tool=self.recipe.tool.name, arguments=arguments))

    async def act(
        self, texts: Mapping[str, str] | None = None, values: Mapping[Slot, Any] = {}, without: Collection[Slot] = ()
    ) -> PastCall:
        """As `attempt`, for a call that must do its work."""
        call = await self.attempt(texts, values, without)
        require(is_answered_alike(call, self.recipe.call))
        return call

    async def look(self, reads: list[PastCall] | None = None) -> "View":
        return View([await self.repeater.repeat(read) for read in (self.recipe.reads if reads is None else reads)])

    async def look_until(self, holds: Callable[["View"], object], reads: list[PastCall] | None = None) -> "View":
        """Some servers show a write only a moment later."""
        view = await self.look(reads)
        if holds(view):
            return view
        await asyncio.sleep(CONTROL_SECONDS)
        return await self.look(reads)

    async def look_for(self, text: str, reads: list[PastCall] | None = None) -> "View":
        return await self.look_until(lambda view: view.showing(text), reads)


@dataclass
class View:
    reads: list[PastCall]

    def showing(self, text: str) -> PastCall | None:
        return next((read for read in self.reads if read.shows(text)), None)

    def same_read(self, other: "View", read: PastCall) -> PastCall:
        """The read of this view that stands where `read` does in the other."""
        return self.reads[other.reads.index(read)]


def require(condition: object) -> None:
    if not condition:
        raise NotComparableError


def required(value: T | None) -> T:
    if value is None:
        raise NotComparableError
    return value


def contains(text: Any) -> Assertion:
    return Assertion(contains=text)


def lacks(text: Any) -> Assertion:
    return Assertion(not_contains=text)
