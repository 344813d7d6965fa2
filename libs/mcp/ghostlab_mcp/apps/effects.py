"""Whether a step had its effect. A click can land and still do nothing."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from playwright.async_api import Error

from ghostlab_mcp.apps.view import WidgetView
from ghostlab_mcp.exchange import excerpt

# The browser focuses the field that stops a form, which tells that apart from a script's checkValidity().
_WATCH = """() => {
  const stop = new AbortController();
  const on = (type, listener) => addEventListener(type, listener, { capture: true, signal: stop.signal });
  let isChanged = false;
  const invalid = new Set();
  const watcher = new MutationObserver(() => (isChanged = true));
  const everything = { subtree: true, childList: true, characterData: true, attributes: true };
  const watch = (root) => watcher.observe(root, everything);
  watch(document);
  on("pointerdown", (event) => watch(event.composedPath()[0].getRootNode()));
  on("invalid", (event) => invalid.add(event.target));
  for (const type of ["input", "hashchange"]) on(type, () => (isChanged = true));
  return () => {
    stop.abort();
    watcher.disconnect();
    const field = document.activeElement;
    if (!invalid.has(field)) return [isChanged, ""];
    const name = field.ariaLabel || field.labels?.[0]?.innerText.trim() || field.placeholder || field.name;
    return [isChanged, `${name || "a field"}: ${field.validationMessage}`];
  };
}"""


@dataclass
class WidgetEffect:
    happened: bool = True
    """The widget changed, or said something to its host."""
    objection: str = ""
    """Why the browser would not send a form."""


@asynccontextmanager
async def watching(view: WidgetView) -> AsyncIterator[WidgetEffect]:
    """The effect is known once the body ends. A page that was replaced meanwhile has changed."""
    effect, bridge, report = WidgetEffect(), view.bridge, None
    said = len(bridge.calls), len(bridge.recorded)
    async with view.responding():
        with suppress(Error):
            report = await view.frame.evaluate_handle(_WATCH)
    yield effect
    if report is None:
        return
    async with view.responding():
        with suppress(Error):
            is_changed, objection = await report.evaluate("(report) => report()")
            effect.happened = is_changed or said != (len(bridge.calls), len(bridge.recorded))
            effect.objection = excerpt(objection)
