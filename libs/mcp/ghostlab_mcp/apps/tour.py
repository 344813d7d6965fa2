"""Operates each control of a widget once, those that appear on the way included."""

import re
from collections import Counter
from dataclasses import dataclass, field

from ghostlab_formats.checks.finding_kinds.widgets import WIDGET_BLANK
from ghostlab_formats.reports.results import Interaction
from ghostlab_mcp.apps.controls import CannotOperateError, Control, ask, check_labels, controls_of, operate
from ghostlab_mcp.apps.view import WidgetView
from ghostlab_mcp.exchange import excerpt

_SAMPLE_BY_TYPE = {
    "email": "reader@example.invalid",
    "url": "https://example.invalid/",
    "tel": "5550100",
    "date": "2026-01-15",
    "time": "09:30",
    "datetime-local": "2026-01-15T09:30",
    "month": "2026-01",
    "week": "2026-W03",
    "color": "#336699",
}
# The number one step away from the present one, as the browser itself rounds it.
_FIELD_FACTS = """(field) => {
  if (field.isContentEditable) return { type: "text", text: field.innerText.trim() };
  if (!field.matches("input, textarea") || field.readOnly || ["button", "submit"].includes(field.type)) return null;
  if (!["range", "number"].includes(field.type)) return { type: field.type, text: field.value };
  const copy = field.cloneNode();
  if (copy.step === "any") copy.step = 1;
  copy.stepUp();
  if (copy.value === field.value) copy.stepDown();
  return { type: field.type, next: copy.value };
}"""

_Identity = tuple[str, str, int]


@dataclass
class Tour:
    interactions: list[Interaction] = field(default_factory=list)
    left_out: int = 0
    """Controls past the limit."""

    async def take(self, view: WidgetView, most_controls: int) -> None:
        visited: set[_Identity] = set()
        appeared: dict[_Identity, int] = {}
        while not view.problems.of(WIDGET_BLANK):
            controls = await controls_of(view)
            check_labels(view, controls)
            waiting = [pair for pair in _identified(controls) if pair[0] not in visited and not pair[1].is_disabled]
            if not waiting or len(visited) >= most_controls:
                self.left_out = len(waiting)
                return
            appeared = {identity: len(visited) for identity, _ in waiting} | appeared
            # The newest come first, since a dialog covers the rest. Then fields, so that a form is sent filled in.
            identity, control = min(
                waiting, key=lambda pair: (-appeared[pair[0]], not pair[1].is_field, pair[1].role == "button")
            )
            visited.add(identity)
            await self._visit(view, control)

    async def _visit(self, view: WidgetView, control: Control) -> None:
        value = await _value_for(view, control) if control.is_field else None
        action = f"click the {control}" if value is None else f"set the {control} to {excerpt(value, 60)!r}"
        self.interactions.append(interaction := Interaction(action=action, ok=False))
        known, recorded, called = view.problems.findings, len(view.bridge.recorded), len(view.bridge.calls)
        try:
            await operate(view, control, value)
        except CannotOperateError as error:
            interaction.detail = str(error)
            return
        await view.check_not_blank()
        faults = [each.message for each in view.problems.findings if each not in known and each.severity == "error"]
        effects = [
            *(f"{call.tool}: {call.failure_detail or call.status}" for call in view.bridge.calls[called:]),
            *(f"{entry['method']} recorded" for entry in view.bridge.recorded[recorded:]),
        ]
        interaction.ok = not faults and not view.withheld_in_step
        interaction.detail = "; ".join(dict.fromkeys(faults or effects))


def _identified(controls: list[Control]) -> list[tuple[_Identity, Control]]:
    """A control stays the same one when the widget is redrawn, and when a number in its label changes."""
    seen: Counter[tuple[str, str]] = Counter()
    identified = []
    for control in controls:
        seen[kind := (control.role, re.sub(r"\d+", "#", control.name))] += 1
        identified.append(((*kind, seen[kind]), control))
    return identified


async def _value_for(view: WidgetView, control: Control) -> str | None:
    """None for a custom or read-only control, which is clicked. Text that is there is kept: it is known to suit."""
    if control.options:
        passed_over = (control.value, *control.disabled_options)
        value = next((option for option in reversed(control.options) if option not in passed_over), control.value)
        view.has_made_up_input |= value != control.value
        return value
    if not (facts := await ask(view, control, _FIELD_FACTS)):
        return None
    view.has_made_up_input |= not facts.get("text")
    return str(facts.get("next") or facts.get("text") or _SAMPLE_BY_TYPE.get(facts["type"], "sample"))
