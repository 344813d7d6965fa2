"""The sandbox broker's client: lease sandboxes, run programs in them, and move files in and out."""

from ghostlab_sandbox.changes import Changes, Snapshot
from ghostlab_sandbox.leases import examine, lease, lease_all
from ghostlab_sandbox.process import Completed, LineTooLongError, Process, ProgramNotStartedError
from ghostlab_sandbox.sandbox import Sandbox, TooLargeError

__all__ = [
    "Changes",
    "Completed",
    "LineTooLongError",
    "Process",
    "ProgramNotStartedError",
    "Sandbox",
    "Snapshot",
    "TooLargeError",
    "examine",
    "lease",
    "lease_all",
]
