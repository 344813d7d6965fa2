"""Commands that users write as one string."""

import shlex
import sys


def split_command(command: str) -> list[str]:
    """As a shell would. On Windows a backslash is part of a path, and escapes nothing."""
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    words.escape = "" if sys.platform == "win32" else words.escape
    return list(words)
