"""Logging in, and keeping a run supplied with tokens. The authorization server is a mock of our own."""

import json
import socket
import stat
import subprocess
import sys
import webbrowser
from contextlib import closing

import pexpect
import pytest

import ghostlab
from ghostlab._internal.logins import run_logins, store
from ghostlab.frontend import using
from ghostlab.servers.calling import start_server
from ghostlab.servers.login import login, login_status, logout
from ghostlab_client import lab
from ghostlab_formats.errors import UsageError
from ghostlab_mcp.transports import login as lab_login
from servers.vault import CLIENT, Vault
from support.commands import Cli, clean_environment, wait_until
from support.conversations import SILENT, scenario, script, write
from support.logins import BROWSER, Person, follow
from support.programs import GHOSTLAB
from support.targets import server_command

WAIVER = ("--waive", "add_coin")
SECRET = "GHOSTLAB_OAUTH_CLIENT_SECRET"


@pytest.fixture(autouse=True)
def home(tmp_path_factory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(folder := tmp_path_factory.mktemp("home")))
    monkeypatch.setattr(webbrowser, "open", follow)
    return folder


@pytest.fixture
def vault():
    with Vault() as running:
        yield running


def check(url, **options):
    return ghostlab.check(url, waive=["add_coin"], **options)


def secrets_in(vault, *places):
    """`places` are texts and folders."""
    files = [file for place in places if not isinstance(place, str) for file in place.rglob("*") if file.is_file()]
    texts = [place.encode() for place in places if isinstance(place, str)] + [file.read_bytes() for file in files]
    return [secret for secret in [*vault.secrets, CLIENT[1]] if any(secret.encode() in text for text in texts)]


def test_from_the_first_401_to_the_logout(any_cli, vault, home, tmp_path, request):
    refused = any_cli("check", vault.url)
    assert refused.returncode == 2
    for way in (f"ghostlab login {vault.url}", "--oauth-client-id", SECRET, "--header"):
        assert way in refused.stderr

    logged_in = any_cli("login", vault.url, env=BROWSER)
    assert "go to http://127.0.0.1:" in logged_in.stdout
    assert logged_in.stdout.endswith("Logged in, with the scopes read.\n"), logged_in
    kept = list(home.glob(".ghostlab/logins/**/*"))
    assert {stat.S_IMODE(path.stat().st_mode) for path in kept} == {0o700, 0o600}

    vault.tokens.clear()
    done = any_cli("check", "--json", *WAIVER, vault.url)
    assert (json.loads(done.stdout)["verdict"], json.loads(done.stdout)["findings"]) == ("ready", []), done
    assert vault.grants == ["authorization_code", "refresh_token"]

    vault.tokens.clear()
    vault.echoes_token = True
    leaky = any_cli("check", "--json", *WAIVER, vault.url)
    assert "secret_leaked" in {finding["kind"] for finding in json.loads(leaky.stdout)["findings"]}
    on_the_lab = [request.getfixturevalue("stack").state] if any_cli.env else []
    assert secrets_in(vault, leaky.stdout, leaky.stderr, tmp_path, *on_the_lab) == []

    assert "revoked." in any_cli("logout", vault.url).stdout
    assert (vault.refresh_tokens, list(home.glob(".ghostlab/logins/*"))) == ({}, [])


def test_a_detached_run_has_its_token_and_cannot_renew_it(stack, vault, tmp_path):
    login(vault.url)
    vault.uses_of_first_token, cli = 12, Cli(tmp_path, stack.env)
    started = cli("check", "--detach", vault.url)
    assert "lasts for another 60 minutes" in started.stderr, started
    ended = cli("watch", started.stdout.strip())

    assert (ended.returncode, vault.grants) == (1, ["authorization_code"])
    assert "inconclusive" in ended.stdout
    assert "A detached run cannot renew" in ended.stdout


def test_a_token_that_runs_out_in_mid_run_is_renewed(vault):
    login(vault.url)
    vault.uses_of_first_token = 25
    report = check(vault.url)

    assert (report.verdict, report.readiness.findings) == ("ready", [])
    assert "refresh_token" in vault.grants


def test_a_renewal_that_fails_is_nobodys_fault(vault):
    login(vault.url)
    vault.uses_of_first_token, vault.renews = 12, False
    report = check(vault.url)

    assert (report.verdict, report.readiness.findings) == ("inconclusive", [])
    assert not any(row.failed for row in report.results.results)
    assert any(f"ghostlab login {vault.url}" in row.detail for row in report.results.results)
    assert login_status(vault.url).state == "expired"


def test_the_time_that_a_renewal_takes_is_not_the_servers(vault):
    login(vault.url)
    with closing(start_server(vault.url, timeout=5)) as server:
        vault.tokens.clear()
        vault.renewal_seconds = 5.5
        assert "12 coins" in server.call("get_balance").text

    assert vault.calls == [("get_balance", True)]


def test_a_token_is_renewed_before_it_expires(vault, monkeypatch):
    for module, name in ((run_logins, "_LOOK_SECONDS"), (lab, "_RENEW_SECONDS"), (lab_login, "_LOOK_SECONDS")):
        monkeypatch.setattr(module, name, 0.1)
    vault.token_seconds = 4
    login(vault.url)
    vault.token_seconds, first = 3600, next(iter(vault.tokens))
    vault.tokens[first]["ends"] += 3600  # So the server never asks for another.
    with closing(start_server(vault.url)) as server:
        wait_until(lambda: server.call("get_hours") and vault.seen[-1] != f"Bearer {first}")

    assert vault.grants == ["authorization_code", "refresh_token"]


@pytest.mark.parametrize("renews", [True, False])
def test_a_conversation_goes_through_the_proxy_with_the_token(cli, vault, tmp_path, renews):
    login(vault.url)
    vault.uses_of_first_token, vault.renews, vault.echoes_token = 4, renews, True
    calls = [{"tool": "get_balance"}] * 3
    files = {
        "target": {"id": "vault", "transport": "http", "connection": {"url": vault.url}},
        "scenario": scenario(),
        "aut-runner": script(*calls),
        "user-runner": SILENT,
    }
    done = cli("run", *(f"--{name}={write(tmp_path / f'{name}.json', data)}" for name, data in files.items()))

    assert secrets_in(vault, done.stdout, done.stderr, tmp_path) == []
    report = next(tmp_path.glob("runs/*/report.md")).read_text()
    assert (vault.calls.count(("get_balance", True)) == 3, "ghostlab login" in report) == (renews, not renews), done


def test_a_token_goes_only_to_its_own_server(vault):
    login(vault.url)
    with Vault(public=("*",)) as other:
        with pytest.raises(UsageError, match="ghostlab login"):
            start_server(f"{vault.url}?tenant=other")
        vault.redirect = other.url
        start_server(vault.url).close()
        start_server(other.url).close()

    assert set(other.seen) == {None}
    assert login_status(vault.url.replace("http:", "HTTP:") + "/").state == "logged_in"


def test_a_header_beats_a_login(vault):
    login(vault.url)
    with pytest.raises(UsageError, match="HTTP 401"):
        start_server(vault.url, header={"Authorization": "Bearer stale-key"})

    assert vault.grants == ["authorization_code"]


def test_a_person_is_offered_the_login_and_then_a_missing_scope(vault):
    vault.scopes_needed = {"get_balance": "money"}
    with using(person := Person()), closing(start_server(vault.url)) as server:
        assert "12 coins" in server.call("get_balance").text

    assert (len(person.questions), login_status(vault.url).scopes) == (2, ("read", "money"))


def test_with_nobody_to_ask_a_missing_scope_is_named(vault):
    login(vault.url)
    vault.scopes_needed = {"get_balance": "money"}
    report = check(vault.url)

    assert (report.verdict, report.readiness.findings) == ("inconclusive", [])
    [idle] = [each for each in report.readiness.idle_tools if each.tool == "get_balance"]
    assert f"ghostlab login {vault.url} --oauth-scope read --oauth-scope money" in str(idle)
    assert "arguments" not in idle.detail


@pytest.mark.parametrize(
    "refusal", [(401, 'Bearer error="insufficient_scope", scope="{}"'), (403, "Bearer error=insufficient_scope")]
)
def test_a_refusal_for_too_few_scopes_must_be_a_403_that_names_them(vault, refusal):
    token = vault.issue("read", is_renewable=False)["access_token"]
    vault.scopes_needed, vault.scope_refusal = {"get_balance": "money"}, refusal
    readiness = check(vault.url, header={"Authorization": f"Bearer {token}"}).readiness

    assert [(each.severity, each.kind) for each in readiness.findings] == [("warning", "auth_challenge_wrong")]
    assert ("with the scope money" in str(readiness.idle_tools)) == (refusal[0] == 401)


@pytest.mark.parametrize("status", [400, 403])
def test_a_token_that_is_refused_with_another_status_is_renewed(vault, status):
    login(vault.url)
    vault.refusal, vault.challenge = status, 'Bearer error="invalid_token"'
    with closing(start_server(vault.url)) as server:
        vault.tokens.clear()
        assert "12 coins" in server.call("get_balance").text
    vault.tokens.clear()
    vault.renews = False
    with pytest.raises(UsageError, match="ghostlab login"):
        check(vault.url)


def test_a_403_with_a_challenge_names_the_login():
    with Vault(refusal=403) as vault, pytest.raises(UsageError, match="ghostlab login"):
        check(vault.url)


def test_a_person_who_declines_is_asked_once(vault):
    vault.public = ("greeting", "tools/list")
    with using(person := Person(agrees=False)):
        assert check(vault.url).verdict == "inconclusive"

    assert (len(person.questions), vault.grants) == (1, [])


def test_a_terminal_offers_the_login(vault):
    words = ["check", *WAIVER, vault.url]
    with pexpect.spawn(str(GHOSTLAB), words, env=clean_environment(BROWSER), timeout=120, encoding="utf-8") as terminal:
        terminal.expect_exact("Do that now, in your browser? [Y/n]")
        terminal.sendline()
        terminal.expect(pexpect.EOF)

    assert terminal.exitstatus == 0, terminal.before


def test_a_program_logs_in_with_its_secret(vault, home, tmp_path, monkeypatch):
    with pytest.raises(UsageError, match=f"Set {SECRET}"):
        check(vault.url, oauth_client_id=CLIENT[0])
    monkeypatch.setenv(SECRET, "not-the-secret")
    with pytest.raises(UsageError, match=f"invalid_grant.*{SECRET}"):
        check(vault.url, oauth_client_id=CLIENT[0])
    monkeypatch.setenv(SECRET, f"{CLIENT[1]}\n")
    vault.grants.clear()
    with pytest.raises(UsageError, match="not your client's issuer"):
        check(vault.url, oauth_client_id=CLIENT[0], oauth_issuer=f"{vault.origin}/mine")
    assert vault.grants == []

    vault.uses_of_first_token = 25
    assert check(vault.url, oauth_client_id=CLIENT[0]).verdict == "ready"
    assert vault.grants[:2] == ["client_credentials"] * 2
    assert secrets_in(vault, tmp_path, home) == []


def test_a_client_that_was_registered_by_hand(vault, monkeypatch):
    vault.issuer_metadata = {"registration_endpoint": None}
    with pytest.raises(UsageError, match="--oauth-client-id ID"):
        login(vault.url)
    assert not store.folder_of(vault.url).exists()

    with monkeypatch.context() as patch:
        patch.setenv(SECRET, CLIENT[1])
        login(vault.url, oauth_client_id=CLIENT[0], redirect_uri="http://127.0.0.1:0/callback")
    vault.tokens.clear()
    start_server(vault.url).close()
    login(vault.url)

    assert vault.grants == ["authorization_code", "refresh_token", "authorization_code"]


def test_a_login_that_fails_does_not_show_the_urls_secret(vault):
    vault.issuer_metadata = None
    with pytest.raises(UsageError, match="publishes no authorization server metadata") as failed:
        login(f"{vault.url}?key=7c1e55a90b")

    assert "7c1e55a90b" not in str(failed.value)


def test_a_login_to_a_server_that_is_down_says_so():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ghostlab.GhostlabError, match="Check that it is running"):
            login(f"http://127.0.0.1:{deaf.getsockname()[1]}/mcp")


def test_a_server_with_a_fixed_key_has_no_login():
    with Vault(has_oauth=False) as vault, pytest.raises(UsageError, match="--header"):
        login(vault.url)


@pytest.mark.parametrize("file", ["login.json", "oauth.sqlite3"])
def test_a_damaged_login_can_be_replaced_and_removed(vault, file):
    def damage():
        (store.folder_of(vault.url) / file).write_text("Not what was written" * 20)

    login(vault.url)
    damage()
    with pytest.raises(ghostlab.GhostlabError, match="ghostlab login"):
        start_server(vault.url)
    assert login(vault.url).state == "logged_in"
    damage()
    assert (logout(vault.url), logout(vault.url)) == ("removed", "absent")


def test_no_sandbox_sees_the_logins(vault, home):
    login(vault.url)
    folder = store.folder_of(vault.url)
    named = [home, home / ".ghostlab", folder, folder / "oauth.sqlite3"]
    guard = f"test -f {folder}/oauth.sqlite3 && exit 9; exec {' '.join(server_command('depot'))}"
    start_server(["sh", "-c", guard, *named]).close()
    with pytest.raises(ghostlab.TargetError, match="9"):
        start_server(["sh", "-c", guard, *named], sandbox="local")


def test_a_user_with_no_login_does_not_load_the_oauth_client():
    program = (
        "import sys; from ghostlab.servers.calling import start_server; start_server(sys.argv[1]).close();"
        "print('ghostlab._internal.logins.accounts' in sys.modules)"
    )
    with Vault(public=("*",)) as vault:
        assert subprocess.check_output([sys.executable, "-c", program, vault.url], text=True) == "False\n"
