"""Which worker runs a test, and when."""

import re

from xdist.scheduler import LoadFileScheduling

# Their files take longest. Started last, one would keep its worker busy while the others idle.
_FIRST = ("tests/e2e/", "tests/apps/", "tests/manual/", "tests/ui/", "tests/discovery/", "tests/conversation/")
_USES_A_STACK = re.compile(r"\[nats\b|e2e/test_(lab|observability)\.py|::test_a_detached_")


def turn_of(item):
    return next((turn for turn, folder in enumerate(_FIRST) if item.nodeid.startswith(folder)), len(_FIRST))


class ByFileOrStack(LoadFileScheduling):
    """One worker gets the tests that use a stack, so `stack` starts once and no two stacks pick ports at once."""

    def _split_scope(self, nodeid):
        return "stack" if _USES_A_STACK.search(nodeid) else super()._split_scope(nodeid)
