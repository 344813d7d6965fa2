import hashlib

import pytest

from ghostlab.options import DIRECTORIES
from ghostlab_discovery.lint import build_contract
from ghostlab_discovery.lint.directory_checks import ServerSubject
from ghostlab_discovery.lint.hosts import host_limits
from ghostlab_formats.checks.findings import catalogue
from ghostlab_formats.publishing.listing import Listing
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.targets.apps import ResourceFacts
from ghostlab_formats.targets.host_limits import HostLimits
from ghostlab_formats.targets.target import Target
from ghostlab_wire.v1.discovery import Access, DiscoverRequest
from servers.vault import KEY, Vault
from support.checks import check
from support.definitions import TEXT, inventory, tool
from support.reports import report
from support.targets import PATIENT, remote_target

CLAUDE = "claude-directory"
URL = "https://example.com/mcp"
HASHED = f"{hashlib.sha256(URL.encode()).hexdigest()[:32]}.claudemcpcontent.com"
READS = {"title": "List loans", "readOnlyHint": True, "destructiveHint": False, "openWorldHint": False}


def sound(name="list_loans", params=None, without=(), hints=None, **fields):
    annotations = {key: value for key, value in (READS | (hints or {})).items() if key not in without}
    return tool(name, params, annotations=annotations, **fields)


def reviewed(directory, definition=None, url=URL, widget=None, listing=None):
    target = Target(id="library", transport="http", connection={"url": url}, listing=listing)
    widgets = [] if widget is None else [ResourceFacts(uri="ui://loans", **widget)]
    return build_contract(
        inventory(definition or sound()), [], {directory: HostLimits(report="error")}, widgets, target
    )


def severities(*parts, **named):
    """For each directory, how grave its objections are."""
    return [
        " ".join(each.severity for each in reviewed(directory, *parts, **named).findings if each.detail("sources"))
        for directory in DIRECTORIES
    ]


@pytest.mark.parametrize(
    ("definition", "claude", "chatgpt"),
    [
        (sound(), "", ""),
        (sound(without=["title"]), "error", ""),
        (sound(without=["title"], title="List loans"), "warning", ""),
        (sound(description=""), "error", "error"),
        (sound("l" * 64), "", ""),
        (sound("l" * 65), "error", "error"),
        (sound(without=["openWorldHint"]), "", "error"),
        (sound(hints={"destructiveHint": None}), "", "error"),
        (sound("add_loan", without=["readOnlyHint", "destructiveHint"]), "error", "error"),
        (sound("add_loan", hints={"readOnlyHint": False}), "warning", ""),
        (sound("delete_loan", hints={"readOnlyHint": False, "destructiveHint": True}), "", ""),
        (sound("delete_loan"), "", "warning"),
        (sound(params={"method": TEXT | {"enum": ["GET", "post"]}}), "error", ""),
        (sound(params={"method": TEXT | {"enum": ["GET", "HEAD"]}}), "", ""),
        (sound(params={"action": TEXT | {"enum": ["get", "list", "delete"]}}), "", ""),
        (sound(params={"endpoint": TEXT}, description="Makes a request to the API."), "warning", ""),
        (sound(params={"endpoint": TEXT}, description="Reads any path of the Koha REST API."), "", ""),
    ],
)
def test_each_directory_has_its_own_rules_for_tools(definition, claude, chatgpt):
    assert severities(definition) == [claude, chatgpt]
    assert not [each for each in build_contract(inventory(definition)).findings if each.detail("sources")]


@pytest.mark.parametrize(
    ("server", "claude", "chatgpt"),
    [
        ({"url": "http://example.com/mcp"}, "error", "error"),
        ({"url": "http://127.0.0.1:1/mcp"}, "", ""),
        ({"url": f"{URL}?api_key=a1b2c3d4e5"}, "error", ""),
        ({"url": f"{URL}?region=eu"}, "", ""),
        ({"widget": {}}, "", "error error"),
        ({"widget": {"fetch_error": "gone"}}, "", ""),
        ({"widget": {"domain": HASHED, "declares_csp": True}}, "", ""),
        ({"widget": {"domain": HASHED, "declares_csp": True}, "url": f"{URL}/"}, "error", ""),
        ({"widget": {"domain": HASHED, "declares_csp": True}, "url": "http://localhost:1"}, "", ""),
        ({"widget": {"domain": "https://example.com", "declares_csp": True}}, "error", ""),
        ({"widget": {"openai_domain": URL, "declares_csp": True, "csp": {"connectDomains": ["https:"]}}}, "", "error"),
        ({"listing": Listing(file="a.mcpb", privacy_policies=[])}, "warning", ""),
    ],
)
def test_and_for_the_server(server, claude, chatgpt):
    assert severities(**server) == [claude, chatgpt]


def test_a_person_is_left_what_applies_and_was_not_tried():
    def left(**server):
        (checklist,) = reviewed(CLAUDE, **server).checklists
        return " ".join(each.rule for each in checklist.by_hand)

    assert ("screenshots" in left(), "screenshots" in left(widget={})) == (False, True)
    assert ("public HTTPS" in left(), "public HTTPS" in left(url="http://localhost:1")) == (False, True)
    assert build_contract(inventory(sound())).checklists == []


@pytest.mark.parametrize(
    ("traits", "refused"),
    [
        ({}, []),
        ({"has_oauth": False}, ["needs_fixed_key"]),
        ({"issuer_metadata": {"registration_endpoint": None}}, ["auth_needs_registration"]),
    ],
)
async def test_only_claude_wants_a_login_that_it_can_register_for(work, traits, refused):
    with Vault(**traits) as vault:
        checked = await check(
            work, remote_target(vault.url, headers={"Authorization": f"Bearer {KEY}"}), only="conformance"
        )
    reports = [report(list(checked.rows.values()), contract=reviewed(directory)) for directory in DIRECTORIES]
    assert [[each.kind for each in one.readiness.findings if each.blocks] for one in reports] == [refused, []]


def test_every_rule_has_a_date_and_a_source():
    directories = {name: limits for name, limits in host_limits({}).items() if limits.by_hand}
    assert tuple(directories) == DIRECTORIES
    for limits in directories.values():
        rules = [*limits.rules.values(), *limits.findings.values(), *limits.by_hand]
        assert limits.as_of
        assert all(rule.source.startswith("https://") for rule in rules)
        assert set(limits.findings) <= set(catalogue())


@pytest.mark.parametrize("is_redirected", [False, True])
async def test_a_redirect_must_keep_to_https(work, monkeypatch, is_redirected):
    monkeypatch.setattr(ServerSubject, "public_url", URL)  # The servers of a test have no such address.
    with (
        Vault(public=("initialize", "notifications/initialized", "server/discover", "tools/list")) as plain,
        Vault(redirect=plain.url) as front,
    ):
        target = remote_target((front if is_redirected else plain).url)
        access = Access(target=target, sandbox=SandboxConfig(), timeout=PATIENT)
        found = await work.call(
            DiscoverRequest(access=access, host_limits={CLAUDE: HostLimits(report="error")}), key="a"
        )
    refusals = [each.message for each in found.contract.findings if each.kind == "directory_server_rule"]
    assert ["redirects to http://127.0.0.1" in each for each in refusals] == [True] * is_redirected
    assert not [each for each in found.contract.checklists[0].by_hand if "redirect" in each.rule]
