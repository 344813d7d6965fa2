"""How much a case does. Counts decide what is sent, so that a seed gives the same findings on any machine."""

import time
from dataclasses import dataclass, replace

from ghostlab_wire.v1.common import Depth

FEWEST_CALLS = 8
MOST_SHARES = 500
MOST_HANGS = 6
SLOW_CALL_SECONDS = 0.5


@dataclass(frozen=True)
class CallLimits:
    calls: int
    seconds: float
    """A case that takes longer is stopped, and is no pass."""
    open_world_calls: int
    random_inputs: int
    batch_calls: int
    restart_seconds: float
    """A server that takes longer to start is not restarted just to look at it afresh."""
    guesses: int
    """At a working call of one tool."""
    rounds: int
    """Over all the tools, each of which can add a step to a chain of calls."""
    breadth: int
    """How many parameters, options or records of one tool each rule tries."""

    def shared_by(self, cases: int) -> "CallLimits":
        """A server with very many tools gets fewer inputs for each, down to a floor."""
        cases = min(max(cases, 1), MOST_SHARES)
        return replace(self, calls=max(FEWEST_CALLS, min(self.calls, self.batch_calls // cases)))


LIMITS: dict[Depth, CallLimits] = {
    "default": CallLimits(
        calls=100,
        seconds=90,
        open_world_calls=3,
        random_inputs=12,
        batch_calls=2400,
        restart_seconds=0.6,
        guesses=30,
        rounds=4,
        breadth=3,
    ),
    "deep": CallLimits(
        calls=1000,
        seconds=900,
        open_world_calls=8,
        random_inputs=400,
        batch_calls=40_000,
        restart_seconds=60,
        guesses=120,
        rounds=10,
        breadth=12,
    ),
}


class OutOfTimeError(Exception):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"Its budget of {seconds:g} s was spent before it had finished.")


class CallBudget:
    def __init__(self, calls: int, seconds: float) -> None:
        self._calls = calls
        self._seconds = seconds
        self._deadline = time.monotonic() + seconds
        self.spent = 0

    @property
    def is_used_up(self) -> bool:
        return self.spent >= self._calls or self._is_late

    def spend(self) -> bool:
        """Takes one call, if there is one left. Raises OutOfTimeError if there is, and no time for it."""
        if self.spent >= self._calls:
            return False
        if self._is_late:
            raise OutOfTimeError(self._seconds)
        self.spent += 1
        return True

    @property
    def _is_late(self) -> bool:
        return self.spent > 0 and time.monotonic() > self._deadline
