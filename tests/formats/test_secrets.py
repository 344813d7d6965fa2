import json

import pytest

from ghostlab_formats.secrets import Seal, Secrets, name_seals_in_json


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
    sealed = Seal({"PIN": "739184"}, "abc").seal(json.dumps(data))
    assert json.loads(name_seals_in_json(sealed)) == {
        "pin": "${PIN}",
        "more": ["-${PIN}.5", "${PIN}${PIN}", 7, True],
        "text": 'a \\"${PIN}" b',
    }
