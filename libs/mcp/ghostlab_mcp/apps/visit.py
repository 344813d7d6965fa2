"""A visit to a widget: load it, photograph it, do something to it, and photograph it again."""

import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from ghostlab_formats.checks.findings import Finding, most_urgent_first
from ghostlab_mcp.apps.controls import Control, check_labels, controls_of
from ghostlab_mcp.apps.view import APPEARANCES, LIGHT, WidgetFrozenError, WidgetView


@dataclass
class Visit:
    view: WidgetView
    pictures: dict[str, bytes] = field(default_factory=dict)
    """By label, such as `before, dark`."""
    first_controls: list[Control] = field(default_factory=list)
    last_controls: list[Control] = field(default_factory=list)
    text: str = ""
    ended_blank: bool = True

    async def pay(self, act: Callable[[], Awaitable[None]] | None = None) -> None:
        """A widget that freezes ends the visit early."""
        view = self.view
        with contextlib.suppress(WidgetFrozenError):
            await view.load()
            if view.showing.result is not None:
                await view.check_not_blank()
            await self._look("before")
            self.first_controls = self.last_controls
            if act:
                await view.adopt(LIGHT)
                await act()
                await self._look("after")
            await view.tear_down()

    @property
    def findings(self) -> list[Finding]:
        """Without what may only follow from the lab's closed network."""
        problems = self.view.problems
        own = [each for each in problems.findings if each not in problems.follow_from_no_network]
        return most_urgent_first([*own, *self.view.showing.proxy.leaks.findings])

    async def _look(self, moment: str) -> None:
        view = self.view
        self.text, self.ended_blank = await view.text(), await view.is_blank()
        self.last_controls = await controls_of(view)
        check_labels(view, self.last_controls)
        for look in APPEARANCES:
            if look is not LIGHT:
                view.problems.step = f"the change to the {look.name} look"
            self.pictures[f"{moment}, {look.name}"] = await view.photograph(look)
