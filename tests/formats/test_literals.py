"""Values that users write out stay out of the commands in reports, and secrets out of specs."""

import json
import os
import shlex
import subprocess

import pytest

from ghostlab_formats.security.credentials import credentials_within
from ghostlab_formats.security.literals import Variables
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.targets.expansion import credentials_in, remember_credentials
from ghostlab_formats.targets.target import Connection

KEY = "q7Zr2Lm9Xw4Tb8Nc1Vd6"


@pytest.mark.parametrize(
    ("name", "text", "found"),
    [
        ("STRIPE_SK", "sk_live_dummydummy", "sk_live_dummydummy"),
        ("MYSQL_PWD", "open sesame", "open sesame"),
        ("SECRET_KEY_BASE", "a1b2c3d4e5", "a1b2c3d4e5"),
        ("ANYTHING", KEY, KEY),
        ("clientSecret", "abcdef", "abcdef"),
        ("AWS_SECRET_ACCESS_KEY", f"/{KEY}{KEY}", f"/{KEY}{KEY}"),
        ("HEADERS", '{"Authorization": "Bearer ntn-123456", "Version": "2022-06-28"}', "ntn-123456"),
        ("DATABASE", "Server=db;Password=hunter22;Pooling=true", "hunter22"),
        ("DATABASE_URL", "postgres://app:hunter22@db/app", "hunter22"),
        ("url", f"https://lab.invalid/s/{KEY}/mcp", KEY),
        ("url", "https://lab.invalid/documentation/abc123def456/v1beta1/mcp", "abc123def456"),
        ("url", "https://lab.invalid/mcp?lang=en&code=abc123xyz", "abc123xyz"),
    ],
)
def test_credentials_are_known_by_name_or_by_shape(name, text, found):
    assert {value for _, value in credentials_within(name, text)} == {found}


@pytest.mark.parametrize(
    "setting",
    [
        *("DATA_DIR=/some/path", "TOKEN_FILE=keys/token1", "PWD=/home/ada", "PORT=8080", "MAX_TOKENS=1000000"),
        *("REGION=us-east-1", "MODEL=claude-3-5-sonnet-20241022", "AUTH_MODE=api-key", "PROJECT=inventory2024"),
        *(
            f"SHEET_ID={KEY}",
            f"COMMIT={'3f9a' * 10}",
            "API=https://lab.invalid/v2/items",
            "X=dist/a1b2c3d4e5f6a7b8c9.js",
        ),
        *("STRIPE_PUBLISHABLE_KEY=pk_test_dummydummy", "COUNTRY_CODE=DE", "TOKEN=${TOKEN}"),
    ],
)
def test_a_setting_is_no_credential(setting):
    name, _, value = setting.partition("=")
    assert list(credentials_in(Connection(env={name: value}))) == []


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("--env ANY=hidden --env 'ODD=hidden $1 \"x\"' -- server", ["ANY", "ODD"]),
        ("--env PATH=/hidden --env A=hidden1 -- docker run -e A=hidden2 image", ["SERVER_PATH", "A", "SERVER_A"]),
        ("--header 'api-key: hidden' --header '2fa:hidden' -- https://lab.invalid", ["API_KEY", "SERVER_2FA"]),
        ("-- remote --header 'Authorization: Bearer hidden' '--header=X-Team: hidden'", ["AUTHORIZATION", "X_TEAM"]),
        (f"-- 'https://u:hidden%21@lab.invalid/{KEY}/mcp?code=hidden&b=hidden'", ["CODE", "B", "URL_PART", "PASSWORD"]),
        (f"-- server --api-key hidden --token=hidden2 {KEY}", ["API_KEY", "TOKEN", "ARGUMENT"]),
        ("-- server -p hidden2pass --user me:hidden -u 1000:1000 -t stdio", ["ARGUMENT", "SERVER_ARGUMENT"]),
        ("-- env A=hidden server", ["A"]),
        ("""-- sh -c 'A="hidden one" $HOME/server -H "X: hidden" --password hidden2'""", ["A", "X", "PASSWORD"]),
        ("""-- "server --header 'Authorization: Bearer hidden' --port 1" """, ["AUTHORIZATION"]),
        ("""-- server --config '{"apiKey": "hidden", "size": 2}'""", ["APIKEY"]),
    ],
)
def test_a_command_line_names_its_variables_and_runs_once_they_are_exported(line, names):
    words, variables = shlex.split(line), Variables()
    shown = variables.command_line(["printf", r"%s\0", *words])
    assert "hidden" not in shown and KEY not in shown
    assert list(variables.values) == names

    unset = subprocess.run(["sh", "-c", shown], capture_output=True, text=True, check=False)
    assert unset.returncode and any(name in unset.stderr for name in names)
    exported = subprocess.check_output(["sh", "-c", shown], env=os.environ | variables.values, text=True)
    assert exported.split("\0")[:-1] == words


def test_what_holds_no_value_is_repeated_as_it_is():
    words = ["--env", "MINE", "--env", "EMPTY=", "--header", "Authorization: Bearer ${T}", "--allow-tool", "get_*"]
    words += ["--", "npx", "-y", "@scope/server@1.2.3", "--port", "80", "/data", "it's", "a b", "--key-file", "k.pem"]
    assert Variables().command_line(words) == shlex.join(words)


def test_a_spec_keeps_plain_settings_and_gives_the_same_server():
    plain = {"DATA_DIR": "/some/path1", "REGION": "us-east-1", "API": "http://localhost:8080/v1", "MINE": "${OWN}"}
    env = plain | {"UNGUESSABLE": "hunter2", "DB": "postgres://postgres:postgres@db/postgres"}
    written, variables = Connection(command="server", args=["--token", "abc"], env=env), Variables()
    saved = variables.in_connection(written)
    assert saved.env == plain | {"UNGUESSABLE": "${UNGUESSABLE}", "DB": "postgres://postgres:${PASSWORD}@db/postgres"}
    assert json.dumps(saved.args) == '["--token", "${TOKEN}"]'
    assert Secrets(variables.values).expand_document(saved).to_data() == written.to_data()


def test_credentials_of_one_name_are_all_remembered():
    keys = [f"{KEY}{number}" for number in range(4)]
    remember_credentials("shop", Connection(command="server", args=keys), secrets := Secrets({}))
    assert list(secrets.values.values()) == keys
