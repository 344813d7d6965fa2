"""Telling a credential from a setting, by its name and by its shape."""

import re
from collections.abc import Iterator

URL_PART = "url_part"
"""The name of a key in a URL's path. It may be a mere id, such as a workspace's, so no server is blamed for it."""

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_NAMES_ONE = re.compile(
    r"(token|secret|password|passwd|passphrase|api_?key|authorization|cookie|credentials?"
    r"|(^|_)(key|key_id|pass|pwd|pat|auth))$"
)
_HINTS_AT_ONE = re.compile(
    r"token|secret|passw|(^|_)(keys?|sk|pw|pwd|pass|auth|bearer|sig|signature|salt|dsn)(_|$)|^code$"
)
_NAMES_SOMETHING_ELSE = re.compile(
    r"(^|_)(ids?|uuid|sha|hash|digest|commit|rev|ref|version|name|file|path|dir|ur[il]|endpoint|host|address|type|mode"
    r"|method|header|prefix|field|scopes?|algorithm|provider|domain|issuer|audience|model|tokenizer|encoding)$"
    r"|(^|_)(public|publishable|tokens|max|min|limit|budget|count|size|length|ttl|timeout|expir[a-z]+|seconds|ms)(_|$)"
)

_PATH = re.compile(r"~?/.*|~|\.\.?(/.*)?", re.DOTALL)
_BASE64 = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[A-Za-z\d+/]{40,}={,2}")
_ONE_TOKEN = re.compile(r"(?!.*\.[a-z]{1,5}$)[\w+/=.:~-]+", re.ASCII)
_RANDOM = re.compile(
    r"^((sk|rk)_(live|test)_|sk-|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|whsec_|AKIA|AIza)[\w-]{8,}|^eyJ[\w-]+\.[\w-]+\."
    r"|(?<![A-Za-z\d])(?=[A-Za-z\d]{16})\d*[A-Za-z]+(\d+[A-Za-z]+){2}"
    r"|^(?=(.*\d){3})(?=.*[a-z])(?=.*[A-Z])(?=.*[A-Za-z\d]{12})[\w+=-]{20,}$|[0-9a-f]{32}"
)
_PLAIN_PIECE = re.compile(r"([A-Z]?[a-z]{1,15})([A-Z][a-z]{2,15}){,3}|[A-Z]{1,15}|\d{1,5}|20\d{6}|\w{,4}")

SCHEME = re.compile(r"(?i:(?:bearer|basic|token) +)?")
_LOGIN = re.compile(r"://(?:[^/:@\s]*:(?P<password>[^/\s]+)|(?P<user>[^/:@\s]+))@")
_URL_PATH = re.compile(r"https?://[^/\s]*(/[^\s?#'\"]*)")
_PAIR = re.compile(rf"""(?<![\w-])([A-Za-z][\w-]*)(?:=|["'] *: *)["']?{SCHEME.pattern}(?=([^\s"';&#]+))""")


def is_credential(name: str, value: str) -> bool:
    """Whether it is sure enough to take the value out of replies, and to blame a server that returns it."""
    words = "_".join(_WORD.findall(name)).lower()
    if not value or value.startswith("$") or (_PATH.fullmatch(value) and not _is_key_with_a_slash(words, value)):
        return False
    if _NAMES_ONE.search(words):
        return not {"public", "publishable"} & set(words.split("_"))
    if _NAMES_SOMETHING_ELSE.search(words):
        return False
    return looks_random(value) or bool(_HINTS_AT_ONE.search(words) and not is_plain(value))


def looks_random(value: str) -> bool:
    return bool(_ONE_TOKEN.fullmatch(value) and _RANDOM.search(value))


def is_plain(value: str) -> bool:
    """A path, or only words and small numbers, such as `us-east-1` or `http://localhost:8080/api`."""
    if _PATH.fullmatch(value):
        return True
    return all(_PLAIN_PIECE.fullmatch(piece) for piece in re.split(r"[\W_]+", value) if piece.isascii())


def credentials_within(name: str, text: str) -> Iterator[tuple[str, str]]:
    """The whole text if it is one, and those in it: of a URL, a connection string or JSON. Each is as it is written."""
    if is_credential(name, bare := SCHEME.sub("", text, count=1)):
        yield name, bare
    for login in _LOGIN.finditer(text):
        if (password := login["password"]) and not password.startswith("$"):
            yield "password", password
        elif login["user"] and looks_random(login["user"]):
            yield "login", login["user"]
    for path in _URL_PATH.findall(text):
        yield from ((URL_PART, part) for part in path.split("/") if _may_be_a_key(part))
    yield from (pair for pair in _PAIR.findall(text) if is_credential(*pair))


def _may_be_a_key(part: str) -> bool:
    return len(part) >= 10 and bool(_ONE_TOKEN.fullmatch(part)) and (looks_random(part) or not is_plain(part))


def _is_key_with_a_slash(words: str, value: str) -> bool:
    return bool(_NAMES_ONE.search(words) and _BASE64.fullmatch(value))
