"""Chromium in a sandbox, driven over its own stdio, so that it opens no port."""

import asyncio
import contextlib
import importlib.util
import os
import shutil
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ghostlab_formats.errors import HarnessError
from ghostlab_formats.security.sandbox import SANDBOX_ROOT, Program, SandboxConfig, SandboxNeed, Staged
from ghostlab_mcp.loopback import serve_on_loopback
from ghostlab_mcp.waiting import ends_within
from ghostlab_runtime.settings import EnvironmentSettings
from ghostlab_sandbox import Process, Sandbox

if TYPE_CHECKING:
    from playwright.async_api import Browser

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_MACOS_CHROME = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
_NOT_FOUND = 127
_START_SECONDS = 120
_LARGEST_MESSAGE = 128 * 1024**2
_FLAGS = (
    "--headless --remote-debugging-pipe --no-startup-window --site-per-process --mute-audio --hide-scrollbars"
    " --no-first-run --disable-gpu --disable-quic --disable-sync --disable-extensions --disable-crash-reporter"
    " --disable-background-networking --disable-component-update --disable-dev-shm-usage --password-store=basic"
    " --disable-background-timer-throttling --disable-renderer-backgrounding --disable-backgrounding-occluded-windows"
    " --use-mock-keychain --use-fake-device-for-media-stream --js-flags=--max-old-space-size=512"
    # Pages of the browser's own that each window would load, and a prompt that nobody is there to answer.
    " --disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,SpareRendererForSitePerProcess"
    ",LocalNetworkAccessChecks"
)
# Chromium's own sandbox cannot start inside ours, nor as root.
_LAUNCH = f"""
for browser in "$@"; do
  command -v "$browser" >/dev/null || continue
  [ "$ISOLATED" = no ] && [ "$(id -u)" != 0 ] || unconfined=--no-sandbox
  exec "$browser" {_FLAGS} $unconfined --user-data-dir="$PROFILE" --host-resolver-rules="$RULES" \
    3<&0 4>&1 0</dev/null 1>&2
done
exit {_NOT_FOUND}
"""


class BrowserSettings(EnvironmentSettings):
    browser: str | None = None
    """The Chromium or Chrome to use, by name or path."""


class NoBrowserError(HarnessError):
    """The message says what to install."""


class RunningBrowser(NamedTuple):
    chromium: "Browser"
    process: Process


class LazyBrowser:
    """Its sandbox is leased with the others of a case, but it starts only when there is a widget to show."""

    def __init__(self, target: SandboxConfig) -> None:
        self.need = _browser_need(target)
        self._stack = AsyncExitStack()
        self._sandbox: Sandbox | None = None
        self._started: RunningBrowser | NoBrowserError | None = None

    @asynccontextmanager
    async def housed_in(self, sandbox: Sandbox) -> AsyncIterator[None]:
        self._sandbox = sandbox
        async with self._stack:
            yield

    async def start(self) -> RunningBrowser:
        assert self._sandbox
        if self._started is None:
            try:
                self._started = await self._stack.enter_async_context(_running(self._sandbox, self.need.programs[0]))
            except NoBrowserError as error:
                self._started = error
        if isinstance(self._started, NoBrowserError):
            raise self._started
        return self._started


def browser_candidates() -> list[str]:
    """Names and paths to try, in order."""
    chosen = BrowserSettings.from_environment().browser
    return [chosen] if chosen else [*_NAMES, _MACOS_CHROME, *_playwrights_own()]


def _browser_need(target: SandboxConfig) -> SandboxNeed:
    """A sandbox with the network that the target's has, and none of its files, limits or variables."""
    staged = target.staged or Staged()
    config = SandboxConfig(
        **target.model_dump(include={"backend", "network", "allowed_hosts", "policy", "bin"}),
        staged=Staged(home=staged.home, path=staged.path, policy=staged.policy),
    )
    candidates = browser_candidates()
    found = next(filter(None, (shutil.which(each, path=staged.path or None) for each in candidates)), None)
    is_closed = config.network == "disabled" and not config.allowed_hosts
    env = {
        "PROFILE": f"{SANDBOX_ROOT}/profile",
        "RULES": "MAP * ~NOTFOUND" if is_closed else "",
        "ISOLATED": "no" if config.backend == "local" else "yes",
        # A sandbox shows the folders that a program's variables name, and a browser needs the files beside it.
        "INSTALLED_IN": str(Path(found).resolve().parent) if found else "",
    }
    program = Program(argv=["sh", "-c", _LAUNCH, "sh", *filter(None, [found]), *candidates], env=env, cwd=SANDBOX_ROOT)
    return SandboxNeed(config=config, programs=[program])


@asynccontextmanager
async def _running(sandbox: Sandbox, program: Program) -> AsyncIterator[RunningBrowser]:
    if importlib.util.find_spec("playwright") is None:
        raise NoBrowserError("Widgets need Playwright, which is the `apps` extra. Install it: pip install playwright")
    async with AsyncExitStack() as stack:
        process = await sandbox.spawn(program)
        stack.push_async_callback(process.kill)
        await _await_first_answer(process)
        from playwright.async_api import Error, async_playwright

        url = await stack.enter_async_context(_as_websocket(process))
        driver = await stack.enter_async_context(async_playwright())
        try:
            browser = await driver.chromium.connect_over_cdp(url, timeout=_START_SECONDS * 1000)
        except Error:
            raise await _why_not_started(process) from None
        yield RunningBrowser(browser, process)


async def _await_first_answer(process: Process) -> None:
    """Playwright does not notice a browser that ends while it connects, and would wait out its time-out."""
    await process.write(b'{"id": 1, "method": "Browser.getVersion"}\0')
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_START_SECONDS):
            while data := await process.read():
                if data.endswith(b"\0"):
                    return
    raise await _why_not_started(process)


def _playwrights_own() -> list[str]:
    folder = Path(os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or Path.home() / ".cache/ms-playwright")
    return sorted(map(str, folder.glob("chromium-*/chrome-linux*/chrome")), reverse=True)


async def _why_not_started(process: Process) -> HarnessError:
    await ends_within(5, process.wait())
    if process.exit_code != _NOT_FOUND or process.stderr_tail:
        return HarnessError(f"The browser did not start. Its stderr ends:\n{process.stderr_tail[-1000:].strip()}")
    if chosen := BrowserSettings.from_environment().browser:
        return NoBrowserError(f"GHOSTLAB_BROWSER names {chosen}, which is not installed. Install it, or unset that.")
    return NoBrowserError(
        "Widgets need a browser. Install Chromium or Chrome (sudo apt install chromium, or playwright install "
        "chromium), or name one in GHOSTLAB_BROWSER."
    )


def _as_websocket(process: Process) -> contextlib.AbstractAsyncContextManager[str]:
    """Playwright connects only to WebSockets. On the pipe, a zero byte ends each message."""
    from aiohttp import web

    async def to_driver(socket: web.WebSocketResponse) -> None:
        pending = bytearray()
        while len(pending) < _LARGEST_MESSAGE and (data := await process.read()):
            *ends, rest = data.split(b"\0")
            for end in ends:
                await socket.send_str((pending + end).decode(errors="replace"))
                pending.clear()
            pending += rest

    async def to_browser(socket: web.WebSocketResponse) -> None:
        async for message in socket:
            await process.write(str(message.data).encode() + b"\0")

    async def join(request: web.Request) -> web.StreamResponse:
        socket = web.WebSocketResponse(max_msg_size=_LARGEST_MESSAGE, compress=False)
        await socket.prepare(request)
        relays = [asyncio.create_task(relay(socket)) for relay in (to_driver, to_browser)]
        try:
            await asyncio.wait(relays, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for relay in relays:
                relay.cancel()
            await asyncio.gather(*relays, return_exceptions=True)
        await socket.close()
        return socket

    return serve_on_loopback("GET", join, "ws")
