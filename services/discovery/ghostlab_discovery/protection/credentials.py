"""A target's connection with its credentials left out, and with wrong ones of the same form."""

import base64
import re
import secrets
import string
from dataclasses import dataclass
from urllib.parse import unquote_plus, urlsplit

from ghostlab_formats.security.credentials import SCHEME, is_credential
from ghostlab_formats.targets.target import Connection

_ALPHABETS = (string.digits, "abcdef", "ABCDEF", string.ascii_lowercase[6:], string.ascii_uppercase[6:])
_KEPT = re.compile(r"eyJ[\w-]*\.[\w-]+\.(?=[\w-]{8,}$)|(?:[A-Za-z]{2,6}[_-]){1,2}(?=.{12})|")
"""A JWT's claims, so that only its signature is wrong, or a key's prefix, such as `sk_live_`."""
_ESCAPE_OR_CHARACTER = re.compile(r"%[0-9A-Fa-f]{2}|.")


@dataclass(frozen=True)
class Strangers:
    with_none: Connection
    with_wrong: Connection

    @property
    def by_credential(self) -> dict[str, Connection]:
        return {"no credential": self.with_none, "a wrong credential": self.with_wrong}


def strangers_for(connection: Connection, token: str) -> Strangers | None:
    """None if it has no credential. A key in the URL's path is left alone, since it may be a mere id."""
    headers = connection.headers | ({"Authorization": f"Bearer {token}"} if token else {})
    wrong_headers = {name: _wrong_header(value) for name, value in headers.items() if _is_credential(name, value)}
    parts = urlsplit(connection.url)
    login, _, host = parts.netloc.rpartition("@")
    pairs = parts.query.split("&")
    wrong_pairs = {pair: wrong for pair in pairs if (wrong := _wrong_pair(pair))}
    if not (wrong_headers or wrong_pairs or login):
        return None
    plain = parts._replace(netloc=host, query="&".join(pair for pair in pairs if pair not in wrong_pairs))
    wrong_url = parts._replace(
        netloc=f"{_wrong_login()}@{host}" if login else host,
        query="&".join(wrong_pairs.get(pair, pair) for pair in pairs),
    )
    others = {name: value for name, value in headers.items() if name not in wrong_headers}
    return Strangers(
        with_none=Connection(url=plain.geturl(), headers=others),
        with_wrong=Connection(url=wrong_url.geturl(), headers=others | wrong_headers),
    )


def _is_credential(name: str, value: str) -> bool:
    return is_credential(name, SCHEME.sub("", value, count=1))


def _wrong_header(value: str) -> str:
    scheme, space, credential = value.rpartition(" ")
    if scheme.lower() == "basic":
        return f"{scheme} {base64.b64encode(_wrong_login().encode()).decode()}"
    if "=" in value.rstrip("="):  # Cookies and the like keep their names.
        return re.sub(r"(?<==)[^;, ]+", lambda found: _wrong_value(found[0]), value)
    return f"{scheme}{space}{_wrong_value(credential)}" if scheme.isalpha() else _wrong_value(value)


def _wrong_pair(pair: str) -> str:
    name, _, value = pair.partition("=")
    return f"{name}={_wrong_value(value)}" if is_credential(unquote_plus(name), unquote_plus(value)) else ""


def _wrong_login() -> str:
    """Another user's name, so that failed attempts lock no real account."""
    return f"ghostlab:{secrets.token_hex(8)}"


def _wrong_value(value: str) -> str:
    """Of the same form, so that a check of the form alone lets it through. It gives nothing of the real one away."""
    kept = found[0] if (found := _KEPT.match(value)) else ""
    wrong = kept + _ESCAPE_OR_CHARACTER.sub(lambda each: _like(each[0]), value[len(kept) :])
    return wrong if wrong != value else f"{value}0"


def _like(character: str) -> str:
    alphabet = next((each for each in _ALPHABETS if character in each), "")
    return secrets.choice(alphabet) if alphabet else character
