"""How much a case may spend."""

import time
from dataclasses import dataclass, replace

from ghostlab_formats.requests.discovery import Depth

FEWEST_CALLS = 8
MOST_SHARES = 500


@dataclass(frozen=True)
class Limits:
    calls: int
    seconds: float
    open_world_calls: int
    random_inputs: int
    batch_calls: int
    batch_seconds: float
    restart_seconds: float
    """A server that takes longer to start is not restarted just to look at it afresh."""

    def shared_by(self, cases: int) -> "Limits":
        """A server with very many tools gets less for each, down to a floor."""
        cases = min(max(cases, 1), MOST_SHARES)
        return replace(
            self,
            calls=max(FEWEST_CALLS, min(self.calls, self.batch_calls // cases)),
            seconds=min(self.seconds, self.batch_seconds / cases),
        )


LIMITS: dict[Depth, Limits] = {
    "default": Limits(
        calls=100,
        seconds=5,
        open_world_calls=3,
        random_inputs=12,
        batch_calls=4000,
        batch_seconds=120,
        restart_seconds=0.6,
    ),
    "deep": Limits(
        calls=1000,
        seconds=30,
        open_world_calls=8,
        random_inputs=400,
        batch_calls=40_000,
        batch_seconds=1200,
        restart_seconds=60,
    ),
}


class Budget:
    def __init__(self, calls: int, seconds: float) -> None:
        self._calls = calls
        self._deadline = time.monotonic() + seconds
        self.spent = 0

    @property
    def is_used_up(self) -> bool:
        return self.spent >= self._calls or (self.spent > 0 and time.monotonic() > self._deadline)

    def spend(self) -> bool:
        """Takes one call from the budget, if there is one left."""
        if self.is_used_up:
            return False
        self.spent += 1
        return True
