"""Carries out what a user means to do to a widget."""

import contextlib
from collections.abc import AsyncIterator

from playwright.async_api import Error

from ghostlab_formats.targets.apps import Intent, IntentOutcome, IntentStep
from ghostlab_mcp.apps.controls import (
    CLICKABLE,
    PLAIN_TEXT,
    TEXT_ROLES,
    CannotOperateError,
    Control,
    ask,
    best_match,
    controls_of,
    listed,
    operate,
)
from ghostlab_mcp.apps.effects import WidgetEffect, watching
from ghostlab_mcp.apps.view import WidgetView
from ghostlab_mcp.exchange import excerpt

_USUAL_LABELS = {
    "submit": ("Check", "Submit", "Done", "Continue"),
    "reveal": ("Reveal answer", "Reveal", "Show answer"),
}
# A slider moves to the nearest value that it has, and a field drops what is past its length, both in silence.
_VALUE_INSTEAD = """(field, value) => {
  if (field.type !== "number" && field.maxLength >= 0 && value.length > field.maxLength)
    return value.slice(0, field.maxLength);
  if (field.type !== "range") return null;
  const copy = Object.assign(field.cloneNode(), { value });
  return Number(copy.value) === Number(value) ? null : copy.value;
}"""

_Action = tuple[Control, str | None]


async def carry_out(view: WidgetView, intent: Intent) -> IntentOutcome:
    outcome = IntentOutcome(intent=intent, ok=True)
    step = None
    try:
        async for control, value in _actions(view, intent):
            action = {"op": "click", "text": control.name} if value is None else {"op": "fill", "text": value}
            step = IntentStep(action=action | {"control": str(control)}, ok=True)
            outcome.steps.append(step)
            if value is not None and (instead := await ask(view, control, _VALUE_INSTEAD, value)) is not None:
                raise CannotOperateError(f"The {control} would take {excerpt(value)!r} as {excerpt(instead)!r}.")
            async with watching(view) as effect:
                await operate(view, control, value)
            _require_success(view, intent, control, effect)
            step = None
    except CannotOperateError as error:
        outcome.ok, outcome.error = False, f"{error} {listed(await controls_of(view))}"
        if step:
            step.ok, step.error = False, str(error)
    return outcome


def _require_success(view: WidgetView, intent: Intent, control: Control, effect: WidgetEffect) -> None:
    if withheld := view.withheld_in_step:
        raise CannotOperateError(f"The {control} calls {withheld[0]}, which needs an approval.")
    if failed := view.failed_in_step:
        cause = excerpt(failed[0].failure_detail or "it gave no reason").rstrip(".")
        raise CannotOperateError(f"The {control} calls {failed[0].tool}, which failed: {cause}.")
    if intent.type == "submit" and effect.objection:
        raise CannotOperateError(f"The browser did not send the form, because of {effect.objection.rstrip('.')}.")
    # A button or a radio may rightly change nothing, as when it is the one already chosen.
    if not effect.happened and control.role in (PLAIN_TEXT, "checkbox", "switch"):
        raise CannotOperateError(f"A click on the {control} did nothing.")


async def _actions(view: WidgetView, intent: Intent) -> AsyncIterator[_Action]:
    """Each control is looked up only when its turn comes, since the action before may have redrawn the widget."""
    if isinstance(intent.value, list):
        for label in intent.value:
            yield await _labelled(view, str(label))
    elif intent.type == "type":
        yield await _text_field(view, intent.target), str(intent.value)
    elif intent.type in _USUAL_LABELS and not intent.target:
        yield await _usual_control(view, _USUAL_LABELS[intent.type]), None
    elif intent.target and intent.value is not None:
        control, option = await _labelled(view, intent.target)
        yield control, str(intent.value) if control.is_field and option is None else option
    else:
        yield await _labelled(view, intent.target or str(intent.value))


async def _labelled(view: WidgetView, label: str) -> _Action:
    """A control of that name, else an option of a list, else any text."""
    controls = sorted(await controls_of(view), key=lambda control: (control.is_disabled, control.role != "button"))
    choices: list[tuple[str, _Action]] = [(control.name, (control, None)) for control in controls]
    choices += [(option, (control, option)) for control in controls for option in control.options]
    if (found := best_match(label, [name for name, _ in choices])) is not None:
        return choices[found][1]
    texts = view.frame.get_by_text(label).filter(visible=True)
    async with view.responding():
        if (found := best_match(label, [" ".join(text.split()) for text in await texts.all_inner_texts()])) is not None:
            return Control(PLAIN_TEXT, label, texts.nth(found)), None
    raise CannotOperateError(f"The widget has nothing labelled {label!r}.")


async def _usual_control(view: WidgetView, labels: tuple[str, ...]) -> Control:
    buttons = [control for control in await controls_of(view) if control.role in ("button", CLICKABLE)]
    buttons.sort(key=lambda button: button.is_disabled)
    for label in labels:
        if (found := best_match(label, [button.name for button in buttons])) is not None:
            return buttons[found]
    usual = f"{', '.join(labels[:-1])} or {labels[-1]}"
    raise CannotOperateError(f"The widget has no button labelled {usual}. Name one as `target`.")


async def _text_field(view: WidgetView, target: str | None) -> Control:
    """The field that a CSS selector or a label names, or else the first."""
    fields = [control for control in await controls_of(view) if control.is_field]
    if not target:
        if first := next((field for field in fields if field.role in TEXT_ROLES and not field.is_disabled), None):
            return first
        raise CannotOperateError("The widget has no text field.")
    async with view.responding():
        with contextlib.suppress(Error):  # A label need not be a valid selector.
            selected = view.frame.locator(f"css={target}").and_(
                view.frame.locator("input, textarea, [contenteditable]")
            )
            if await selected.count():
                return Control("textbox", target, selected.first)
    if (found := best_match(target, [field.name for field in fields])) is not None:
        return fields[found]
    raise CannotOperateError(f"The widget has no field that the selector or label {target!r} names.")
