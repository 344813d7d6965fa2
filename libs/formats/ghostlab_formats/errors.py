"""Failures, typed by whose fault they are. Each crosses the bus as its `kind` and message."""

from typing import ClassVar


class GhostlabError(Exception):
    """A failure whose message is written for the user, who sees it with no traceback."""

    kind: ClassVar[str] = "harness"
    exit_code: ClassVar[int] = 1


class UsageError(GhostlabError):
    """The user's flags or files are wrong. The message names the file, the key and the fix."""

    kind = "usage"
    exit_code = 2


class TargetError(GhostlabError):
    """The server or skill under test failed."""

    kind = "target"


class AgentError(GhostlabError):
    """The agent under test failed."""

    kind = "agent"


class EmulatedUserError(GhostlabError):
    """The emulated user failed."""

    kind = "emulated_user"


class JudgeError(GhostlabError):
    """The judge gave no usable answer."""

    kind = "judge"


class HarnessError(GhostlabError):
    """The lab, or something that it depends on, failed. This says nothing about the target."""


class InterruptedWorkError(HarnessError):
    """Part of the lab went away in mid-work. Let it propagate: the work item then runs again."""

    kind = "interrupted"


class BudgetExceededError(GhostlabError):
    """The run reached `--max-cost` or `--max-tokens`."""

    kind = "budget"


class RunCancelledError(GhostlabError):
    """The run was cancelled before it finished."""

    kind = "cancelled"
    exit_code = 130


_BY_KIND = {
    error.kind: error
    for error in (
        UsageError,
        TargetError,
        AgentError,
        EmulatedUserError,
        JudgeError,
        InterruptedWorkError,
        BudgetExceededError,
        RunCancelledError,
    )
}


def error_of_kind(kind: str, message: str) -> GhostlabError:
    return _BY_KIND.get(kind, HarnessError)(message)
