import html
import json
import re
from urllib.parse import quote, quote_plus

import pytest

from ghostlab_formats.security.secrets import SecretMarkers, Secrets, name_markers_in_json


@pytest.mark.parametrize(
    ("name", "is_secret"),
    [
        ("MAX_TOKENS", False),
        ("AUTH_TIMEOUT_MS", False),
        ("token-ttl", False),
        ("ADMIN_PASSWORD", True),
        ("ACCOUNT_KEY", True),
        ("SMS_TOKEN", True),
    ],
)
def test_a_quantity_is_no_secret(name, is_secret):
    secrets = Secrets({})
    secrets.remember_if_secret(name, "604800")
    assert (name in secrets.values) == is_secret


def test_json_with_a_secret_in_a_number_stays_json():
    data = {"pin": 739184, "more": [-739184.5, 739184739184, 7, True], "text": 'a \\"739184" b'}
    marked = SecretMarkers({"PIN": "739184"}, "abc").mark(json.dumps(data))
    assert json.loads(name_markers_in_json(marked)) == {
        "pin": "${PIN}",
        "more": ["-${PIN}.5", "${PIN}${PIN}", 7, True],
        "text": 'a \\"${PIN}" b',
    }


@pytest.mark.parametrize(
    "spell",
    [
        quote_plus,
        quote,
        html.escape,
        lambda text: quote(text, safe="!*'()"),
        lambda text: re.sub(r"%..", lambda escape: escape[0].lower(), quote(text)),
        lambda text: quote(quote_plus(text)),
        lambda text: json.dumps(text)[1:-1].replace("/", "\\/").replace("&", "\\u0026"),
        lambda text: json.dumps(json.dumps(text)[1:-1])[1:-1],
        lambda text: repr(text)[1:-1],
        lambda text: html.escape(text).replace("&#x27;", "&#39;"),
    ],
)
def test_a_secret_is_scrubbed_however_it_is_escaped(spell):
    secret = "open sesame/é&'\"!\n😀+x"
    secret_markers, text = SecretMarkers({"KEY": secret}, "abc"), f"<{spell(secret)}>"
    assert secret_markers.scrub(text) == "<${KEY}>"
    assert secret_markers.may_be_in(json.dumps(text).encode())


def test_a_secret_that_is_learned_is_scrubbed_for_good():
    secret_markers = SecretMarkers({}, "")
    secret_markers.learn({"/project/.env:KEY": "a1b2c3d4e5"})
    assert secret_markers.unmark_data(secret_markers.mark_data(["a1b2c3d4e5"])) == ["${KEY}"]
