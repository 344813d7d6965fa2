"""Commands that users write as one string, and those that are printed for them to paste."""

import re
import shlex
import sys
from collections.abc import Iterable, Sequence


def split_command(command: str) -> list[str]:
    """As a shell would. On Windows a backslash is part of a path, and escapes nothing."""
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    words.escape = "" if sys.platform == "win32" else words.escape
    return list(words)


def join_command(words: Iterable[str]) -> str:
    return " ".join(map(quote_word, words))


def quote_word(word: str) -> str:
    """On Windows it is for PowerShell, in a form that cmd takes too wherever there is one."""
    if sys.platform != "win32":
        return shlex.quote(word)
    if re.fullmatch(r"(?!-[^-].*[.:])[\w+=:./\\-]+", word):  # PowerShell would split `-a.b`.
        return word
    if re.search(r'[$`"“”„]|\\$', word):
        return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"
    return f'"{word}"'


def quote_with_variables(parts: Sequence[str]) -> str:
    """One word, of texts and the names of variables in turn. `${NAME:?}` has a shell insist that it is set."""
    if len(parts) == 1:
        return quote_word(parts[0])
    if sys.platform == "win32":
        pieces = (
            f"${{env:{part}}}" if at % 2 else re.sub('[$`"“”„]', r"`\g<0>", part) for at, part in enumerate(parts)
        )
    elif any(re.search(r'[$`"\\!]', text) for text in parts[::2]):
        return "".join(f'"${{{part}:?}}"' if at % 2 else shlex.quote(part) for at, part in enumerate(parts) if part)
    else:
        pieces = (f"${{{part}:?}}" if at % 2 else part for at, part in enumerate(parts))
    return f'"{"".join(pieces)}"'
