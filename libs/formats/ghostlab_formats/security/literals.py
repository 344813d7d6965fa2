"""The values that users write out for a server, and the variables that stand for them in specs and reports."""

import os
import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress

from ghostlab_formats.security.credentials import SCHEME, credentials_within, is_credential, is_plain
from ghostlab_formats.targets.target import Connection
from ghostlab_formats.text.commands import quote_with_variables

RewriteValue = Callable[[str, str, bool], str]
"""Gets a name, its value, and whether that is a variable's, a header's or a query's. Returns what to write instead."""

_HEADER_FLAGS = ("--header", "--headers", "-H")
_HEADER = re.compile(r"(?P<lead>(?:--headers?=|-H)?(?P<name>[\w.-]+): *)(?P<value>.*)", re.DOTALL)
_VARIABLE = re.compile(r"(?P<lead>(?:--env=|-e=?)?(?P<name>[A-Za-z_]\w*)=)(?P<value>.*)", re.DOTALL)
_OPTION = re.compile(r"(?P<lead>--?(?P<name>[\w.-]+)=)(?P<value>.*)", re.DOTALL)
_QUERY_VALUE = re.compile(r"(?<=[?&])([^=&#\s]+)=([^&#\s]+)")
_SHELL_WORD = re.compile(r"""(?:[^\s'"]|'[^']*'|"[^"]*")+""")
_REFERENCE = re.compile(r"\$\{(env:)?\w+\}|\$[A-Za-z_]\w*")
_HARMLESS_INPUT = re.compile(r"(?i)|true|false|[\d.]{1,5}|(~|\.{,2})/.*|(~|\.\.?|[a-z]:)\\.*|(\w+ )?\$\{\w+\}")
_STAND_IN = re.compile("\0([^\0]+)\0")


def with_literals(connection: Connection, change: RewriteValue) -> Connection:
    words = _changed_words(connection.argv, change)
    length = len(words) - len(connection.args)
    changed = {
        "env": {name: change(name, value, True) for name, value in connection.env.items()},
        "headers": {name: _changed_header(name, value, change) for name, value in connection.headers.items()},
        "url": _changed_argument("url", connection.url, change),
        "command": words[0] if isinstance(connection.command, str) else words[:length],
        "args": words[length:],
    }
    return connection.model_copy(update=changed)


class Variables:
    """Takes values out of what is shown or saved, and keeps them by the names of the variables that stand for them."""

    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix
        self.values: dict[str, str] = {}

    def in_connection(self, connection: Connection) -> Connection:
        """With `${NAME}` for all that could be a secret. Paths, numbers and plain words stay."""

        def change(name: str, value: str, is_variable: bool) -> str:
            rest = self._without_credentials(name, value)
            is_odd = is_variable and rest == value and not is_plain(_REFERENCE.sub("", value))
            return _STAND_IN.sub(r"${\1}", self._stand_in(name, value) if is_odd and "$" not in value else rest)

        def kept(name: str, value: str) -> str:
            """Only the published file knows which of its inputs are secret, and that may change."""
            is_harmless = _HARMLESS_INPUT.fullmatch(value) and not is_credential(name, value)
            return value if is_harmless else _STAND_IN.sub(r"${\1}", self._stand_in(name, value))

        inputs = {
            name: kept(name, given) if isinstance(given, str) else [kept(name, each) for each in given]
            for name, given in connection.inputs.items()
        }
        return with_literals(connection, change).model_copy(update={"inputs": inputs})

    def in_arguments(self, words: Sequence[str]) -> list[str]:
        """A runner's, with `${env:NAME}` for each credential. Its other `$` words are for its own shell."""
        changed = _changed_words(words, lambda name, value, _: self._without_credentials(name, value))
        return [_STAND_IN.sub(r"${env:\1}", word) for word in changed]

    def command_line(self, words: Sequence[str]) -> str:
        """For a shell, with no credential, and no value of a variable, a header or a URL's query."""

        def change(name: str, value: str, is_variable: bool) -> str:
            is_whole = is_variable and _REFERENCE.sub("", value).strip()
            return self._stand_in(name, value) if is_whole else self._without_credentials(name, value)

        return " ".join(quote_with_variables(_STAND_IN.split(word)) for word in _changed_words(words, change))

    def _without_credentials(self, name: str, text: str) -> str:
        for found, value in sorted(credentials_within(name, text), key=lambda pair: -len(pair[1])):
            # Not just any such word: `postgres://postgres:postgres@host/postgres` has four.
            lead, end = (":", "@") if found == "password" and f":{value}@" in text else ("", "")
            before, written, after = text.rpartition(lead + value + end)
            if written:
                text = before + lead + self._stand_in(found, value) + end + after
        return text

    def _stand_in(self, wanted: str, value: str) -> str:
        """A variable that is set to something else, such as PATH or the user's own key, must not be taken for it."""
        name = re.sub(r"\W+", "_", self._prefix + wanted, flags=re.ASCII).upper()
        while not name.isidentifier() or self.values.get(name, os.environ.get(name, value)) != value:
            name = f"SERVER_{name}"
        self.values[name] = value
        return f"\0{name}\0"


def _changed_words(words: Sequence[str], change: RewriteValue) -> list[str]:
    return [_changed_word(word, before, change) for before, word in zip(["", *words], words, strict=False)]


def _changed_word(word: str, before: str, change: RewriteValue) -> str:
    if (header := _HEADER.fullmatch(word)) and (before in _HEADER_FLAGS or word.startswith(("--header", "-H"))):
        return header["lead"] + _changed_header(header["name"], header["value"], change)
    variable = _VARIABLE.fullmatch(word)
    is_script = re.fullmatch(r"-[a-z]*c", before)
    if variable and not is_script and (before in ("--env", "-e") or variable["name"].isupper() or word[0] == "-"):
        return variable["lead"] + change(variable["name"], variable["value"], True)
    if option := _OPTION.fullmatch(word):
        return option["lead"] + _changed_argument(option["name"], option["value"], change)
    is_a_login = before in ("-u", "--user") and re.fullmatch(r"[^:]+:.*\D.*", word)
    if is_a_login or (before in ("-p", "-k", "-t") and " " not in word and not is_plain(word)):
        return change("argument", word, True)
    name = before.lstrip("-") if re.fullmatch(r"--[\w.-]+", before) and not word.startswith("-") else "argument"
    is_whole = any(found == name for found, _ in credentials_within(name, word))
    if " " in word and not is_whole and not word.startswith("{"):
        with suppress(ValueError):
            return _changed_script(word, change)
    return _changed_argument(name, word, change)


def _changed_script(script: str, change: RewriteValue) -> str:
    """Several words in one, as after `sh -c`."""
    before = ""

    def changed(written: re.Match[str]) -> str:
        nonlocal before
        word = "".join(shlex.split(written[0]))
        new = _changed_word(word, before, change) if word != script else _changed_argument("argument", word, change)
        before = word
        return written[0] if new == word else _with_difference(written[0], word, new)

    return _SHELL_WORD.sub(changed, script)


def _with_difference(written: str, word: str, new: str) -> str:
    """Keeps the quotes as they are written, where the part that has changed is within one pair of them."""
    same = len(new.partition("\0")[0])
    before, found, after = written.rpartition(word[same:])
    return before + new[same:] + after if found else shlex.quote(new)


def _changed_header(name: str, value: str, change: RewriteValue) -> str:
    bare = SCHEME.sub("", value, count=1)
    return value.removesuffix(bare) + change(name, bare, True)


def _changed_argument(name: str, text: str, change: RewriteValue) -> str:
    address, mark, query = text.partition("?") if "://" in text else (text, "", "")
    query = _QUERY_VALUE.sub(lambda pair: f"{pair[1]}={change(pair[1], pair[2], True)}", mark + query)
    return change(name, address, False) + query
