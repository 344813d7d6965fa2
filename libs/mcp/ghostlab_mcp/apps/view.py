"""One widget on a page of its own, framed as hosts frame it: sandboxed, at another origin, under its CSP."""

import asyncio
import contextlib
import json
import re
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.resources import files
from typing import Any, Literal, NamedTuple

from playwright.async_api import ConsoleMessage, Error, Frame, Page, Request, Route

from ghostlab_formats.checks.finding_kinds import widgets as kinds
from ghostlab_formats.conversations.conversation import ToolCall
from ghostlab_formats.document import JsonObject, utf8
from ghostlab_formats.errors import GhostlabError, HarnessError
from ghostlab_mcp.apps.bridge import Bridge, WidgetCall
from ghostlab_mcp.apps.browser import RunningBrowser
from ghostlab_mcp.waiting import ends_within
from ghostlab_sandbox import Process

HOST_URL = "https://host.invalid/"
WIDGET_URL = "https://widget.invalid/"
PATIENCE_SECONDS = 10.0
"""For the handshake, and for a blank widget to fill."""

_TEARDOWN_SECONDS = 3
_FIRST_HEIGHT = 480
_MAX_HEIGHT = 2000
_LAB_SECONDS = 60
_QUIET = """() => new Promise((quiet) => {
  let timer = setTimeout(quiet, 120);
  const watcher = new MutationObserver(() => { clearTimeout(timer); timer = setTimeout(quiet, 120); });
  watcher.observe(document, { subtree: true, childList: true, characterData: true, attributes: true });
  setTimeout(() => { watcher.disconnect(); quiet(); }, 1000);
})"""
# The innerText of what is not drawn is all its source, scripts included.
_SHOWN_TEXT = """() => {
  const isDrawn = (element) => element && getComputedStyle(element).display !== "none";
  return [document.documentElement, document.body].every(isDrawn) ? document.body.innerText.trim().slice(0, 20000) : "";
}"""
# A line of the accessibility tree that is a part of the layout and no more, such as `- main`.
_BARE_ROLE = re.compile(r"\s*- (?!img|progressbar)[a-z]+( \[[^]]*])*:?")
_MOST_SETTLING_ROUNDS = 4
_NETWORK_FAILURE = re.compile(r"ERR_(NAME|INTERNET|CONNECTION|ADDRESS|TUNNEL|PROXY|NETWORK|TIMED|CERT|SSL)")
_SOCKET_FAILURE = re.compile(rf"WebSocket connection to '(.+)' failed: .*({_NETWORK_FAILURE.pattern}|proxy)")


class Appearance(NamedTuple):
    name: str
    theme: Literal["light", "dark"]
    width: int

    @property
    def context(self) -> JsonObject:
        return {"theme": self.theme, "containerDimensions": {"width": self.width, "maxHeight": _MAX_HEIGHT}}


LIGHT = Appearance("light", "light", 760)
APPEARANCES = (LIGHT, Appearance("dark", "dark", 760), Appearance("phone", "light", 360))

_SURROUNDINGS = {
    "displayMode": "inline",
    "availableDisplayModes": ["inline"],
    "locale": "en-US",
    "timeZone": "UTC",
    "platform": "web",
    "userAgent": "ghostlab",
}


class WidgetFrozenError(Exception):
    """Its finding is already among the view's problems."""


class WidgetView:
    def __init__(self, page: Page, browser: Process, showing: WidgetCall, scrub: Callable[[str], str]) -> None:
        self.page = page
        self.showing = showing
        self.bridge = Bridge(showing, _SURROUNDINGS | LIGHT.context, self._post)
        self.problems = self.bridge.problems
        self.is_frozen = False
        self.has_made_up_input = False
        self.timeout = showing.proxy.probe.timeout
        self.confirm_timeout = browser.confirm_timeout
        """Raises if it was the lab that stood still for so many seconds, and not the widget."""
        self._patience = min(self.timeout, PATIENCE_SECONDS)
        self._scrub = scrub
        self._handling: set[asyncio.Task[None]] = set()
        self._long_polls: set[asyncio.Task[None]] = set()
        self._received = 0
        self._handshake = asyncio.Event()
        self._lab_failure: GhostlabError | None = None

    @property
    def frame(self) -> Frame:
        return self.page.main_frame.child_frames[0]

    @property
    def failed_in_step(self) -> list[ToolCall]:
        return [call for call in self.bridge.calls_in_step if call.status == "failed"]

    @property
    def withheld_in_step(self) -> list[str]:
        withheld = (call.tool for call in self.failed_in_step if call.failure_cause == "permission_denied")
        return list(dict.fromkeys(withheld))

    async def load(self) -> None:
        await self._listen()
        frame = {"url": WIDGET_URL, "height": _FIRST_HEIGHT, "maxHeight": _MAX_HEIGHT}
        allow = "; ".join(self.showing.resource.permissions.values())
        async with self.responding():
            await self.page.evaluate("show", frame | {"allow": allow})
        await ends_within(self._patience, self._handshake.wait())
        await self.settle()
        if not (self.bridge.is_initialized or self.problems.of(kinds.WIDGET_INVALID_MESSAGE)):
            await self.confirm_timeout(self._patience)
            missing = "ui/notifications/initialized" if self.bridge.was_greeted else "ui/initialize"
            self.problems.note(kinds.WIDGET_NO_HANDSHAKE, f"The widget never sent {missing}.")

    async def tear_down(self) -> None:
        """A host waits for the widget's answer, so that it can save its state."""
        if not self.bridge.is_initialized:
            return
        self.begin_step("ui/resource-teardown")
        async with self.responding():
            await self.bridge.announce_teardown()
        await ends_within(_TEARDOWN_SECONDS, self.bridge.has_torn_down.wait())
        await self.settle()
        if not (self.bridge.has_torn_down.is_set() or self.problems.lab_interfered):
            await self.confirm_timeout(_TEARDOWN_SECONDS)
            silence = f"The widget did not answer ui/resource-teardown in {_TEARDOWN_SECONDS} s."
            self.problems.note(kinds.WIDGET_TEARDOWN_FAILED, silence)

    def begin_step(self, description: str) -> None:
        self.bridge.begin_step(description)

    async def settle(self) -> None:
        """Waits until the widget has its answers and has stopped changing, or has had its chance to."""
        for _ in range(_MOST_SETTLING_ROUNDS):
            received = self._received
            if self._handling:
                await asyncio.wait(self._handling)
            async with self.responding():
                is_quiet = await self._stays_quiet()
            if is_quiet and received == self._received:
                break
        if self._lab_failure:
            raise self._lab_failure

    async def check_not_blank(self) -> None:
        has_left = any(entry["method"].endswith("request-teardown") for entry in self.bridge.recorded)
        if has_left or self.problems.lab_interfered or self.problems.of(kinds.WIDGET_BLANK):
            return
        is_doomed = self.problems.obstacles or any(finding.severity == "error" for finding in self.problems.findings)
        deadline = time.monotonic() + (0 if is_doomed else self._patience)
        while await self.is_blank():
            if time.monotonic() > deadline:
                await self.confirm_timeout(self._patience)
                self.problems.note(kinds.WIDGET_BLANK, "The widget shows no text, picture or control.")
                return
            await self.settle()

    async def is_blank(self) -> bool:
        async with self.responding():
            pictures = self.frame.locator("canvas, svg, img, video, iframe, input, button").filter(visible=True)
            if await pictures.count() or await self.text():
                return False
            return all(map(_BARE_ROLE.fullmatch, (await self.outline()).splitlines()))

    async def text(self) -> str:
        async with self.responding():
            text = str(await self.frame.evaluate(_SHOWN_TEXT))
        self.problems.note_shown(text)
        return text

    async def outline(self) -> str:
        """The accessibility tree, as a screen reader meets it."""
        async with self.responding():
            return (await self.frame.locator(":root").aria_snapshot()).removeprefix("- document").lstrip(":\n")

    async def photograph(self, look: Appearance) -> bytes:
        """Leaves the widget in that look, and notes whether it fits."""
        if any(self.bridge.context[key] != value for key, value in look.context.items()):
            await self.adopt(look)
        async with self.responding():
            width = await self.frame.evaluate("document.documentElement.scrollWidth")
            box = await self.page.evaluate("frame.getBoundingClientRect().toJSON()")
            await self.page.set_viewport_size({"width": look.width, "height": max(int(box["height"]), 1)})
            await self.frame.evaluate("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))")
            picture = await self.page.screenshot(caret="initial")
        if width > look.width + 1:
            self.problems.note(kinds.WIDGET_OVERFLOW, f"The widget is {width} px wide in a frame of {look.width} px.")
        return picture

    async def adopt(self, look: Appearance) -> None:
        async with self.responding():
            await self.page.set_viewport_size({"width": look.width, "height": _MAX_HEIGHT})
            await self.page.emulate_media(color_scheme=look.theme)
            await self.bridge.change_context(look.context)
        await self.settle()

    async def close(self) -> None:
        for task in self._handling | self._long_polls:
            task.cancel()
        with contextlib.suppress(Error):
            await ends_within(_LAB_SECONDS, self.page.context.close())

    @asynccontextmanager
    async def responding(self, own_seconds: float = 0) -> AsyncIterator[None]:
        """Blames the widget for a freeze or a crash only if the page around it still answers.

        `own_seconds` is how long the body may wait on a widget that is not frozen.
        """
        seconds = max(self.timeout, PATIENCE_SECONDS + own_seconds)
        try:
            async with asyncio.timeout(seconds):
                yield
        except (TimeoutError, Error) as error:
            if not self.is_frozen:
                await self._blame(error, seconds)
        if self.is_frozen:
            raise WidgetFrozenError

    async def _blame(self, error: TimeoutError | Error, seconds: float) -> None:
        await self.confirm_timeout(seconds)
        cause = str(error).partition("\n")[0]
        is_silent = isinstance(error, TimeoutError)
        if not (is_silent or "crashed" in cause or "closed" in cause) or not await self._host_answers():
            raise HarnessError(f"The browser failed: {cause or 'it stopped answering'}") from None
        problem = f"did not respond for {seconds:g} s" if is_silent else "crashed its page"
        self._note_frozen(problem)

    def _note_frozen(self, problem: str) -> None:
        self.is_frozen = True
        self.problems.note(kinds.WIDGET_HANGS, f"The widget {problem}.")

    def _on_flood(self) -> None:
        self._note_frozen("flooded its host with messages, and was stopped")
        self._handshake.set()

    async def _stays_quiet(self) -> bool:
        try:
            await self.frame.evaluate(_QUIET)
        except Error as error:
            if "context was destroyed" not in error.message:
                raise
            return False  # It reloaded itself.
        return True

    async def _host_answers(self) -> bool:
        with contextlib.suppress(Error):
            return await ends_within(PATIENCE_SECONDS, self.page.evaluate("true"))
        return False

    async def _listen(self) -> None:
        self.page.on("console", self._on_console)
        self.page.on("pageerror", self._on_exception)
        self.page.on("requestfailed", self._on_request_failed)
        await self.page.expose_function("ghostlabMessage", self._on_message)
        await self.page.expose_function(
            "ghostlabViolation", lambda *said: self.problems.note_violation(*map(str, said))
        )
        await self.page.expose_function("ghostlabFlood", self._on_flood)
        await self.page.add_init_script(files(__package__).joinpath("frame.js").read_text(encoding="utf-8"))
        await self.page.route("**/*", self._serve)
        await self.page.goto(HOST_URL)

    async def _serve(self, route: Route, request: Request) -> None:
        html = "text/html; charset=utf-8"
        with contextlib.suppress(Error):  # The page may be closing.
            if request.url == HOST_URL and request.frame == self.page.main_frame:
                await route.fulfill(body=files(__package__).joinpath("host.html").read_bytes(), content_type=html)
            elif request.url == WIDGET_URL and request.method == "GET":
                page, headers = self.showing.resource.html, {"content-security-policy": self.showing.resource.policy}
                await route.fulfill(body=utf8(self._scrub(page)), content_type=html, headers=headers)
            elif request.is_navigation_request() and request.frame == self.frame:
                self.bridge.record("navigation", {"url": request.url})
                await route.fulfill(status=204)  # With this status the frame keeps its page.
            elif request.url.startswith((WIDGET_URL, HOST_URL)):
                await route.fulfill(status=404)
            else:
                await route.continue_()

    async def _post(self, message: JsonObject) -> None:
        # Secrets are scrubbed on the way in, since they cannot be scrubbed from a screenshot.
        with contextlib.suppress(Error):
            await self.page.evaluate("post", self._scrub(json.dumps(message)))

    async def _on_message(self, text: Any) -> None:
        try:
            message = json.loads(str(text))
        except (ValueError, RecursionError):
            return
        self._received += 1
        tasks = self._long_polls if self.bridge.is_long_poll(message) else self._handling
        tasks.add(task := asyncio.create_task(self._handle(message)))
        task.add_done_callback(tasks.discard)
        await asyncio.wait([task])

    async def _handle(self, message: Any) -> None:
        try:
            with contextlib.suppress(ValueError, RecursionError):
                await self.bridge.receive(message)
        except GhostlabError as error:
            self._lab_failure = error
        if self.bridge.is_initialized:
            self._handshake.set()

    def _on_console(self, message: ConsoleMessage) -> None:
        text = message.text
        if message.type != "error":
            return
        if not message.args:  # The browser's own words, and not a script's.
            if socket := _SOCKET_FAILURE.match(text):  # No failed request is reported for these.
                self.problems.note_unreachable(socket[1])
            if socket or "Content Security Policy" in text or "net::ERR_" in text:
                return
        if not (self.failed_in_step and self.has_made_up_input):
            is_load = text.startswith("Failed to load resource")
            self.problems.note_error(
                f"{text}: {message.location['url'].removeprefix(WIDGET_URL)}" if is_load else text, is_caught=True
            )

    def _on_exception(self, error: Error) -> None:
        self.problems.note_error(f"Uncaught {error.name or 'error'}: {error.message}", is_caught=False)

    def _on_request_failed(self, request: Request) -> None:
        if _NETWORK_FAILURE.search(request.failure or ""):
            self.problems.note_unreachable(request.url)


@asynccontextmanager
async def open_view(
    browser: RunningBrowser, showing: WidgetCall, scrub: Callable[[str], str]
) -> AsyncIterator[WidgetView]:
    """A fresh profile for each widget, so that none sees what another stored. The widget is not loaded yet."""
    try:
        context = await browser.chromium.new_context(
            viewport={"width": LIGHT.width, "height": _MAX_HEIGHT},
            locale="en-US",
            timezone_id="UTC",
            accept_downloads=False,
            # The user agrees to every prompt. The frame's `allow` still keeps a widget to what it declares.
            permissions=["camera", "microphone", "geolocation", "clipboard-write"],
            geolocation={"latitude": 51.4779, "longitude": 0},
        )
        context.set_default_timeout(0)
        view = WidgetView(await context.new_page(), browser.process, showing, scrub)
        try:
            yield view
        finally:
            await view.close()
    except Error as error:
        raise HarnessError(f"The browser failed: {error.message.splitlines()[0]}") from None
