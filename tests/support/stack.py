"""`ghostlab up`, for tests."""

import json
import signal
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from support.commands import Cli, wait_until
from support.ports import free_port


@dataclass
class Stack:
    state: Path
    env: dict

    @property
    def pids(self):
        return json.loads((self.state / "pids.json").read_text())


@contextmanager
def running_stack(state, *flags, **options):
    state.mkdir(parents=True, exist_ok=True)
    log = state / "up.log"
    with log.open("w") as output:
        up = Cli(state).start(
            "up",
            "--state-dir",
            state,
            "--port",
            free_port(),
            *flags,
            stdout=output,
            stderr=subprocess.STDOUT,
            **options,
        )
    try:
        wait_until(lambda: (state / "env").exists() or up.poll() is not None, 280)
        assert up.poll() is None, log.read_text()
        yield Stack(state, dict(line.split("=", 1) for line in (state / "env").read_text().splitlines()))
    finally:
        up.send_signal(signal.SIGTERM)
        up.wait(60)
