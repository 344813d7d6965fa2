"""A widget's controls, as its accessibility tree shows them, and how each is operated."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from playwright.async_api import Error, Locator

from ghostlab_formats.checks.finding_kinds.widgets import WIDGET_UNLABELLED_CONTROL
from ghostlab_formats.document import JsonObject
from ghostlab_formats.text.wording import count, some
from ghostlab_mcp.apps.view import WidgetView
from ghostlab_mcp.exchange import excerpt

TEXT_ROLES = ("textbox", "searchbox", "spinbutton")
FIELD_ROLES = (*TEXT_ROLES, "slider", "combobox", "listbox")
TOGGLE_ROLES = ("checkbox", "radio", "switch")
CLICKABLE = "clickable"
"""The role given to what has none of a control's, but shows a hand for a pointer or opens a <details>."""
PLAIN_TEXT = "text"
"""The role given to what shows no sign of being a control."""

_MENU_ROLES = ("menuitem", "menuitemcheckbox", "menuitemradio")
_ROLES = (*FIELD_ROLES, *TOGGLE_ROLES, *_MENU_ROLES, "button", "link", "tab", "option", "treeitem")
_ACTION_SECONDS = 10
_ACTION_MILLISECONDS = _ACTION_SECONDS * 1000
_MOST_NAMED = 30


class CannotOperateError(Exception):
    pass


@dataclass(frozen=True)
class Control:
    role: str
    name: str
    locator: Locator
    value: str = ""
    options: tuple[str, ...] = ()
    """Of a <select>."""
    disabled_options: tuple[str, ...] = ()
    is_disabled: bool = False

    def __str__(self) -> str:
        return f'{self.role} "{excerpt(self.name, 60)}"' if self.name else self._unnamed()

    def _unnamed(self) -> str:
        return f"unnamed {self.role}" + (f' with "{excerpt(self.value, 60)}"' if self.value else "")

    @property
    def is_field(self) -> bool:
        return self.role in FIELD_ROLES


async def controls_of(view: WidgetView) -> list[Control]:
    async with view.responding():
        tree = await view.frame.locator(":root").aria_snapshot_json(mode="ai")
    return list(_controls_in(view, tree, parent=""))


def listed(controls: list[Control]) -> str:
    return f"Its controls: {some(map(str, controls), _MOST_NAMED)}." if controls else "It has no controls."


def check_labels(view: WidgetView, controls: list[Control]) -> None:
    if bare := [str(control) for control in controls if not control.name and control.role != CLICKABLE]:
        view.problems.note(WIDGET_UNLABELLED_CONTROL, f"No label on {count(len(bare), 'control')}: {some(bare)}.")


async def operate(view: WidgetView, control: Control, value: str | None = None) -> None:
    """Clicks the control or gives it the value, and waits for what follows. Raises CannotOperateError."""
    if control.is_disabled:
        raise CannotOperateError(f"The {control} is disabled.")
    view.begin_step(
        f"a click on the {control}" if value is None else f"setting the {control} to {excerpt(value, 60)!r}"
    )
    problem = ""
    async with view.responding(_ACTION_SECONDS):
        try:
            await _act(view, control, value)
        except Error as error:
            problem = _reason(error)
    await view.settle()
    if problem:
        await view.confirm_timeout(_ACTION_SECONDS)
        raise CannotOperateError(f"The {control} cannot be used: {problem}.")


async def _act(view: WidgetView, control: Control, value: str | None) -> None:
    if value is None:
        # A styled checkbox lies under its own label, which takes the click for it.
        await control.locator.click(timeout=_ACTION_MILLISECONDS, force=control.role in TOGGLE_ROLES)
    elif control.options:
        if (option := best_match(value, list(control.options))) is None:
            raise CannotOperateError(
                f"The {control} has no option {value!r}, only {some(control.options, _MOST_NAMED)}."
            )
        if control.options[option] in control.disabled_options:
            raise CannotOperateError(f"The option {control.options[option]!r} of the {control} is disabled.")
        await control.locator.select_option(index=option, timeout=_ACTION_MILLISECONDS)
    else:
        await control.locator.fill(value, timeout=_ACTION_MILLISECONDS)
        # Not by the locator: a widget that redraws itself on input has replaced the field by now.
        with suppress(Error):
            await view.frame.evaluate("document.activeElement?.blur()")


async def ask(view: WidgetView, control: Control, question: str, argument: str | None = None) -> Any:
    """What a function in the page says of the control's element. None if that is gone."""
    async with view.responding(_ACTION_SECONDS):
        with suppress(Error):
            # Not evaluate_all, which finds nothing by a reference from the accessibility tree.
            return await control.locator.evaluate(question, argument, timeout=_ACTION_MILLISECONDS)
    return None


def best_match(label: str, names: list[str]) -> int | None:
    """The name that is the label, else the same but for case, else the first that holds it as whole words."""
    wanted = " ".join(label.split())
    for fits in (
        lambda name: name == wanted,
        lambda name: name.casefold() == wanted.casefold(),
        lambda name: wanted and re.search(rf"(?<![a-z0-9]){re.escape(wanted)}(?![a-z0-9])", name, re.IGNORECASE),
    ):
        if (found := next((index for index, name in enumerate(names) if fits(name)), None)) is not None:
            return found
    return None


def _reason(error: Error) -> str:
    log = error.message
    if "intercepts pointer events" in log:
        return "something else covers it"
    return (
        "it is hidden, read-only or moving" if "Timeout" in log else log.splitlines()[0].rpartition(": ")[2].rstrip(".")
    )


def _controls_in(view: WidgetView, nodes: list[Any], parent: str) -> Iterator[Control]:
    for node in nodes:
        if not isinstance(node, dict):
            continue
        role, children = node.get("role", ""), node.get("children", [])
        inner = list(_controls_in(view, children, role))
        is_summary = parent == "group" and role == "generic" and "name" in node
        if "ref" in node and (role in _ROLES or (not inner and (is_summary or node.get("cursor") == "pointer"))):
            is_field = role in FIELD_ROLES
            options = [each for each in children if isinstance(each, dict) and each.get("role") == "option"]
            yield Control(
                role=role if role in _ROLES else CLICKABLE,
                name=node.get("name") or (node.get("placeholder", "") if is_field else _text_in(node)),
                locator=view.frame.locator(f"aria-ref={node['ref']}"),
                value=next((each.get("name", "") for each in options if each.get("selected")), node.get("text", "")),
                options=tuple(each.get("name", "") for each in options if "ref" not in each),
                disabled_options=tuple(each.get("name", "") for each in options if each.get("disabled")),
                is_disabled=bool(node.get("disabled")),
            )
        yield from inner


def _text_in(node: JsonObject | str) -> str:
    if isinstance(node, str):
        return node
    return str(node.get("name") or node.get("text") or " ".join(filter(None, map(_text_in, node.get("children", [])))))
