"""What a server serves to strangers, and its OAuth metadata."""

import secrets

import pytest

from ghostlab_discovery.protection.credentials import strangers_for
from ghostlab_discovery.protection.metadata import check_metadata
from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.targets.target import Connection
from ghostlab_runtime.settings import Settings
from servers.vault import KEY, Vault
from support.checks import check
from support.targets import kinds, listening, remote_target, server_command

FIXED = {"has_oauth": False}
LISTS = ("greeting", "tools/list")
NOT_ENFORCED = "error auth_not_enforced"


async def auth_findings(work, target, **options):
    checked = await check(work, target, only="conformance", **options)
    [row] = checked.rows.values()
    assert row.status in ("pass", "fail"), row.detail
    return kinds(each for each in row.findings if each.kind.startswith("auth_"))


@pytest.mark.parametrize(
    ("traits", "expected"),
    [
        ({}, []),
        (FIXED, []),
        (FIXED | {"challenge": ""}, []),
        (FIXED | {"refusal": 403}, []),
        (FIXED | {"refusal": 404}, []),
        ({"public": LISTS}, []),
        ({"public": (*LISTS, "get_hours")}, []),
        (FIXED | {"public": LISTS, "refusal": "error"}, []),
        ({"unchecked": ("*",)}, [NOT_ENFORCED]),
        (FIXED | {"unchecked": ("*",), "challenge": ""}, [NOT_ENFORCED]),
        ({"public": (*LISTS, "get_hours"), "unchecked": ("get_balance",)}, [NOT_ENFORCED]),
        ({"trusts_sessions": True}, [NOT_ENFORCED]),
        (FIXED | {"trusts_sessions": True}, ["warning auth_not_enforced"]),
        ({"trusts_sessions": "bare"}, [NOT_ENFORCED]),
        ({"has_sessions": False}, []),
        (FIXED | {"has_sessions": False, "public": ("tools/list", "tools/call")}, [NOT_ENFORCED]),
        ({"unchecked": LISTS}, [NOT_ENFORCED]),
        ({"public": ("*",)}, ["warning auth_not_enforced"]),
        # It passes the key on to its API.
        (FIXED | {"unchecked": LISTS}, ["warning auth_not_enforced"]),
        (FIXED | {"refusal": 500}, ["warning auth_challenge_wrong"]),
        ({"refusal": 403}, ["error auth_challenge_wrong"]),
        ({"challenge": ""}, ["warning auth_challenge_wrong"]),
        ({"issuer_metadata": {"code_challenge_methods_supported": None}}, ["error auth_metadata_invalid"]),
    ],
    ids=str,
)
async def test_strangers(work, traits, expected):
    with Vault(**traits) as vault:
        target = remote_target(vault.url, headers={"Authorization": f"Bearer {KEY}"})
        found = await auth_findings(work, target, approvals=Approvals(destructive=True))

    assert sorted(set(found)) == expected
    assert ("add_coin", False) not in vault.calls


@pytest.mark.parametrize(
    ("words", "expected"),
    [([], []), (["forgetful"], [NOT_ENFORCED]), (["sse"], []), (["sse", "forgetful"], [NOT_ENFORCED])],
)
async def test_a_server_on_the_official_sdk(work, words, expected):
    with Vault() as issuer, listening(server_command("sdk_guarded", KEY, issuer.origin, *words)) as origin:
        target = remote_target(f"{origin}/mcp", headers={"Authorization": f"Bearer {KEY}"})
        assert await auth_findings(work, target) == expected


@pytest.mark.parametrize(
    ("traits", "answer_for", "expected"),
    [
        ({}, lambda is_valid: "The account holds 12 coins." if is_valid else "[]", [NOT_ENFORCED]),
        (FIXED, lambda _: secrets.token_urlsafe(60), [NOT_ENFORCED]),
        (FIXED, lambda is_valid: secrets.token_urlsafe(60) if is_valid else "Nein", ["warning auth_not_enforced"]),
    ],
    ids=["for each user", "new each time", "new each time, or a refusal"],
)
async def test_any_token_with_answers_that_differ(work, traits, answer_for, expected):
    with Vault(**traits, public=LISTS, unchecked=("*",), answer_for=answer_for) as vault:
        target = remote_target(vault.url, headers={"Authorization": f"Bearer {KEY}"})
        assert await auth_findings(work, target) == expected


async def test_a_refusal_that_poses_as_a_success_is_no_error(work):
    class PassesTheKeyOn(Vault):
        def accepts(self, token):
            self.refusal = "Clave incorrecta" if token else 401
            return super().accepts(token)

    with PassesTheKeyOn(has_oauth=False, public=LISTS) as vault:
        assert await auth_findings(work, remote_target(vault.url, headers={"X-Api-Key": KEY})) == [
            "warning auth_not_enforced"
        ]


async def test_a_key_in_the_query_is_tried(work):
    with Vault(has_oauth=False, unchecked=("*",)) as vault:
        assert await auth_findings(work, remote_target(f"{vault.url}?api_key={KEY}")) == [NOT_ENFORCED]


async def test_a_server_that_was_given_no_credential_is_not_tried(work):
    with Vault(public=("*",)) as vault:
        assert await auth_findings(work, remote_target(vault.url, headers={"X-Team": "blue"})) == []


def test_a_wrong_credential_has_the_form_of_the_real_one_and_none_of_its_secret():
    claims, signature = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.", "SflKxwRJSMeKKF2QT4fwpMeJf36POk6yJV_adQssw5c"
    headers = {"X-Api-Key": KEY, "Cookie": "sid=9f8e7d6c5b4a39281706", "X-Team": "blue"}
    given = Connection(url=f"https://example.test/mcp?lang=de&token={signature}", headers=headers)
    strangers = strangers_for(given, claims + signature)

    assert strangers.with_none == Connection(url="https://example.test/mcp?lang=de", headers={"X-Team": "blue"})
    wrong = strangers.with_wrong.headers
    assert wrong["Authorization"].startswith(f"Bearer {claims}")
    assert (wrong["X-Api-Key"][:8], len(wrong["X-Api-Key"]), wrong["Cookie"][:4]) == ("sk_live_", len(KEY), "sid=")
    assert int(wrong["X-Api-Key"][8:], 16) != int(KEY[8:], 16)
    for secret in (signature, KEY[8:], headers["Cookie"][4:]):
        assert secret[:12] not in strangers.with_wrong.to_json()

    with_login = strangers_for(Connection(url="https://ann:hunter22@example.test/mcp"), "")
    assert with_login.with_none.url == "https://example.test/mcp"
    assert with_login.with_wrong.url.startswith("https://ghostlab:")


@pytest.fixture(scope="module")
def vault():
    with Vault() as running:
        yield running


async def faults_in(vault, resource, issuer, challenge=None, check_url=lambda url: None, has_login=False):
    vault.resource_metadata, vault.issuer_metadata = resource, issuer
    named = f'Bearer realm="x", resource_metadata="{vault.origin}/.well-known/oauth-protected-resource/mcp"'
    report = await check_metadata(vault.url, named if challenge is None else challenge, check_url, has_login=has_login)
    return [f"{each.severity} {each.pointer[1:] or each.kind}" for each in report.findings]


@pytest.mark.parametrize(
    ("resource", "issuer", "expected"),
    [
        ({}, {}, []),
        (None, {}, ["error resource_metadata"]),
        ({"resource": None}, {}, ["error resource"]),
        ({"resource": "ORIGIN/mcp/"}, {}, []),
        ({"resource": "ORIGIN"}, {}, ["warning resource"]),
        ({"resource": "ORIGIN/other"}, {}, ["error resource"]),
        ({"resource": "https://published.invalid/mcp"}, {}, ["warning resource"]),
        ({"authorization_servers": []}, {}, ["error authorization_servers"]),
        ({"authorization_servers": "ORIGIN"}, {}, ["error authorization_servers"]),
        ({"authorization_servers": ["http://[oops"]}, {}, ["error authorization_servers"]),
        ({"authorization_servers": ["http://issuer.invalid"]}, {}, ["error authorization_servers"]),
        ({}, None, ["warning issuer"]),
        ({}, {"issuer": "ORIGIN/"}, []),
        ({}, {"issuer": "ORIGIN/tenant"}, ["error issuer"]),
        ({}, {"code_challenge_methods_supported": ["plain"]}, ["error code_challenge_methods_supported"]),
        ({}, {"token_endpoint": "http://issuer.invalid/token"}, ["error token_endpoint"]),
        ({}, {"registration_endpoint": None, "client_id_metadata_document_supported": True}, []),
        (
            {},
            {"registration_endpoint": None, "client_id_metadata_document_supported": "true"},
            ["warning auth_needs_registration"],
        ),
        (
            {},
            {"grant_types_supported": ["client_credentials"], "code_challenge_methods_supported": None},
            ["warning grant_types_supported"],
        ),
    ],
    ids=str,
)
async def test_metadata(vault, resource, issuer, expected):
    def placed(changes):
        return changes and {
            key: value.replace("ORIGIN", vault.origin) if isinstance(value, str) else value
            for key, value in changes.items()
        }

    assert await faults_in(vault, placed(resource), placed(issuer)) == expected


async def test_only_a_server_with_signs_of_oauth_owes_metadata(vault):
    assert await faults_in(vault, None, None, challenge="Bearer") == []
    assert await faults_in(vault, None, {}, challenge="Bearer", has_login=True) == ["warning resource_metadata"]
    assert await faults_in(vault, {"resource": None}, {}, challenge="") == ["error resource"]


async def test_a_shared_lab_fetches_only_what_its_operator_allows(vault):
    with Vault() as issuer:
        asked = []
        issuer.document = asked.append
        allowed = Settings(shared=True, allowed_urls=[vault.origin]).check_url
        found = await faults_in(vault, {"authorization_servers": [issuer.origin]}, {}, check_url=allowed)

    assert (found, asked) == (["info auth_metadata_not_checked"], [])
