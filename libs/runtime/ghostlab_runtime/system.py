"""What Linux, macOS and Windows do differently, outside sandboxes. The guest has its own `system` module."""

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from typing import Any

if sys.platform == "win32":
    APART: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    _NEEDED = (
        "SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT TEMP TMP APPDATA LOCALAPPDATA USERPROFILE USERNAME HOMEDRIVE "
        "HOMEPATH PROGRAMDATA PROGRAMFILES PROCESSOR_ARCHITECTURE"
    )

    def stop_signals() -> list[signal.Signals]:
        return [signal.SIGINT, signal.SIGTERM, signal.SIGBREAK]

    def on_signal(number: signal.Signals, callback: Callable[[], None]) -> None:
        loop = asyncio.get_running_loop()
        signal.signal(number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(callback))

    def ask_to_stop(process: subprocess.Popen[bytes]) -> None:
        process.send_signal(signal.CTRL_BREAK_EVENT)

    def allow_open_files(count: int) -> None:
        """Windows has no such limit."""

    def new_fast_loop() -> asyncio.AbstractEventLoop:
        return asyncio.new_event_loop()

else:
    import resource

    APART: dict[str, Any] = {"start_new_session": True}
    """Options for a process that the terminal's Ctrl-C must not reach."""
    _NEEDED = ""

    def stop_signals() -> list[signal.Signals]:
        under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
        return [signal.SIGINT, signal.SIGTERM, *([] if under_nohup else [signal.SIGHUP])]

    def on_signal(number: signal.Signals, callback: Callable[[], None]) -> None:
        asyncio.get_running_loop().add_signal_handler(number, callback)

    def ask_to_stop(process: subprocess.Popen[bytes]) -> None:
        """For a process that was started `APART`."""
        process.terminate()

    def allow_open_files(count: int) -> None:
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        count = min(count, 10240) if sys.platform == "darwin" else count  # Its OPEN_MAX, whatever `hard` says.
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, count if hard < 0 else min(count, hard)), hard))

    def new_fast_loop() -> asyncio.AbstractEventLoop:
        """Not for a program that starts processes: it forks to do so, which is slow and which gRPC dislikes."""
        import uvloop

        return uvloop.new_event_loop()


def bare_environment() -> dict[str, str]:
    """The variables without which programs do not start on this system."""
    return {name: os.environ[name] for name in _NEEDED.split() if name in os.environ}
