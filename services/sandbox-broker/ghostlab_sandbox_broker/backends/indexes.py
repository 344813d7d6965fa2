"""What an installer needs to reach the user's package indexes, and what its failure means."""

import os
import re

from ghostlab_formats.errors import GhostlabError, HarnessError, UsageError
from ghostlab_formats.security.sandbox import Program
from ghostlab_sandbox.process import Completed
from ghostlab_sandbox_broker.backends.user_machine import UserMachine

_SETTING = re.compile(
    r"npm_config_.*|uv_.*|pip_.*|(https?|all|no)_proxy|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS", re.IGNORECASE
)
_OFFLINE = re.compile(r"ENOTFOUND|EAI_AGAIN|ECONNREFUSED|ETIMEDOUT|Failed to fetch")
_FILES = (
    *("~/.npmrc", "/etc/npmrc", ".npmrc", "~/.config/uv/uv.toml", "/etc/uv/uv.toml"),
    *("~/.config/pip/pip.conf", "/etc/pip.conf"),
)


def index_settings(program: Program) -> dict[str, str]:
    return {name: value for name, value in (os.environ | program.env).items() if _SETTING.fullmatch(name)}


def index_files(machine: UserMachine, cwd: str | None) -> Program:
    """A program that is never run. It names the files, so that the installer's sandbox shows them."""
    return Program(argv=["node", *(path.replace("~", str(machine.home)) for path in _FILES)], cwd=cwd)


def why_not_installed(done: Completed, *, may_be_stale: bool) -> GhostlabError | None:
    """With `may_be_stale`, an earlier installation serves while the index cannot be reached."""
    said = done.stderr.strip()[-1500:]
    if done.exit_code and re.search(r"E404|ETARGET|No solution found", said):
        fix = "Correct it. If it is not released yet, give the command of your own build after `--`."
        return UsageError(f"The package index has no such package or version. {fix}\n{said}")
    if done.exit_code and not (may_be_stale and _OFFLINE.search(said)):
        return HarnessError(f"Cannot install what the command needs:\n{said}")
    return None
