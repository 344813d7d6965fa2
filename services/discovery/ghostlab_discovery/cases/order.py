"""The order of a batch's cases, which share a server: each sees the state that it needs, and spoils nobody's."""

from ghostlab_discovery.cases.tool_call import has_given_arguments
from ghostlab_discovery.server import Server
from ghostlab_formats.jobs.plan import Case

# `annotations` needs a server that nothing has written to, and `conformance` shuts it down.
_TURN_OF_TYPE = {"discovery": 0, "annotations": 2, "definitions": 20, "conformance": 21, "sequence": 22}
_TURN_OF_A_READ = {"tool_call": 3, "state": 4, "explore": 5}
_TURN_OF_A_WRITE = {"tool_call": 3, "state": 7, "injection": 8, "explore": 11}
_TURN_OF_A_REMOVAL = {"tool_call": 9, "state": 10, "injection": 10, "explore": 12}


def turn_of(case: Case, server: Server) -> tuple[int, bool]:
    """The user's own calls meet the data that the user knows. Reads come before removals, and odd writes last."""
    execution = case.execution
    tool = server.tools.get(execution.tool)
    if execution.type in _TURN_OF_TYPE or tool is None:
        return _TURN_OF_TYPE.get(execution.type, 3), False
    if has_given_arguments(case):
        return 1, tool.removes and not case.is_the_users_own
    turns = _TURN_OF_A_READ if tool.reads else _TURN_OF_A_REMOVAL if tool.removes else _TURN_OF_A_WRITE
    is_invalid = execution.expect is not None and execution.expect.graceful_error
    return turns.get("explore" if is_invalid else execution.type, 6), False


def needs_another_server(done: Case, following: Case, server: Server) -> bool:
    if server.is_outdated or following.execution.type == "sequence":
        return True
    has_written = any(call.writes for call in server.history.calls[-50:])
    return server.is_sealed and has_written and has_given_arguments(done) and not has_given_arguments(following)
