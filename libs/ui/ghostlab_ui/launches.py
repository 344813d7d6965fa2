"""Stages run as `ghostlab` commands in processes of their own, so they outlive the browser's tab."""

import os
import shlex
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from ghostlab.jobs.job import Job
from ghostlab_formats.files import append_line, write_atomically
from ghostlab_runtime.system import APART, ask_to_stop

SHOWN_BYTES = 64 * 1024

_lock = threading.Lock()
_latest: dict[Path, "CommandChain"] = {}


class CommandChain:
    """Commands that run one after another, until one fails or is stopped."""

    def __init__(self, commands: list[list[str]], log: Path) -> None:
        self.log = log
        self.stage = commands[0][0]
        self.exit_code: int | None = None
        self.was_stopped = False
        self.was_aborted = False
        self._process: subprocess.Popen[bytes] | None = None
        self._starting = threading.Lock()
        write_atomically(log, "")
        self._thread = threading.Thread(target=self._run, args=[commands], daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        """As the first Ctrl-C does, however often it is asked: what has finished is kept, and the teardown runs."""
        with self._starting:
            if self._process and not self.was_stopped:
                ask_to_stop(self._process)
            self.was_stopped = True

    def abort(self) -> None:
        """As a second Ctrl-C does."""
        self.was_aborted = True
        if self._process:
            ask_to_stop(self._process)

    @property
    def failure(self) -> str:
        """Why `stage` failed. Blank if it did not."""
        if self.is_running or self.was_stopped or self.exit_code == 0:
            return ""
        with suppress(OSError):
            _, has_cause, cause = self.output().rpartition("\nerror: ")
            if has_cause:
                return cause.strip()
        return "See its output."

    def wait(self) -> None:
        self._thread.join()

    def output(self) -> str:
        with self.log.open("rb") as file:
            skipped = file.seek(max(0, self.log.stat().st_size - SHOWN_BYTES))
            text = file.read().decode(errors="replace")
        return f"… {self.log} has the earlier lines.\n" + text.partition("\n")[2] if skipped else text

    def _run(self, commands: list[list[str]]) -> None:
        for words in commands:
            with self._starting:
                if self.was_stopped or self.exit_code:
                    return
                self.stage, self._process = words[0], self._spawn(words)
            self.exit_code = self._process.wait()

    def _spawn(self, words: list[str]) -> subprocess.Popen[bytes]:
        append_line(self.log, ("\n" if self._process else "") + f"$ {shlex.join(['ghostlab', *words])}")
        with self.log.open("ab") as log:
            # Apart, so that a Ctrl-C for the UI reaches it once, through `stop_all`.
            return subprocess.Popen(
                [sys.executable, "-P", "-m", "ghostlab_cli", *words],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | {"GHOSTLAB_COLOR": "0", "PYTHONIOENCODING": "utf-8"},
                **APART,
            )


def start(job: Job, *commands: list[str]) -> None:
    """A job runs one stage at a time, whichever tab asks."""
    with _lock:
        if not is_busy(job.path):
            _latest[job.path] = CommandChain(list(commands), job.workspace / f"{job.path.stem}-ui.log")


def latest(spec: Path) -> CommandChain | None:
    return _latest.get(spec)


def is_busy(spec: Path) -> bool:
    return spec in _latest and _latest[spec].is_running


def stop_all() -> None:
    running = [launch for launch in list(_latest.values()) if launch.is_running]
    for launch in running:
        launch.stop()
    for launch in running:
        launch.wait()
    if running:
        print("The stages that were running are stopped. What had finished is kept.", flush=True)
