import base64

import pytest

from ghostlab_discovery.effects.differences import real_differences
from ghostlab_formats.jobs.setup import Fixture, ResetHook
from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.security.given_secrets import GivenSecrets
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.targets.target import Target
from ghostlab_wire.v1.discovery import Access, DiscoverRequest
from support.checks import check, depot
from support.targets import PATIENT

pytestmark = pytest.mark.usefixtures("unhurried")

KEY = "dk-5f1c09a7b3e2d846"


def extra(name, annotations=None, **properties):
    schema = {"type": "object", "properties": properties, "required": [*properties]}
    return {"name": name, "inputSchema": schema} | ({"annotations": annotations} if annotations else {})


@pytest.mark.parametrize(
    ("trait", "kind", "tool"),
    [
        ("read_marks_seen", "read_only_tool_writes", "get_parcel"),
        ("first_read_releases_all", "read_only_tool_writes", "get_depot"),
        ("held_listing_adds", "read_only_tool_writes", "list_parcels"),
        ("read_writes_file", "read_only_tool_writes", "get_parcel"),
        ("labels_pile_up", "not_idempotent", "label_parcel"),
    ],
)
async def test_a_false_hint_is_seen_through_clocks_and_chance(work, trait, kind, tool):
    case = "edge-label-parcel-state" if kind == "not_idempotent" else "security-annotations"
    options = {"only": case, "depth": "deep"}
    checked = await check(work, depot(trait, "clocks_and_chance", "shuffles"), **options)
    assert checked.accusations == {(kind, f"tool:{tool}")}
    assert checked.failed == [case]


@pytest.mark.parametrize(("key", "is_a_write"), [("last_search_at", False), ("read_at", True)])
def test_a_time_that_appears_is_a_write_unless_it_is_that_of_the_last_use(key, is_a_write):
    assert bool(real_differences({key: None}, {key: "2031-03-09T08:15:02Z"}, ())) == is_a_write


async def test_the_first_tool_is_watched_too_on_a_server_that_is_not_worth_a_restart(work):
    checked = await check(work, depot("listing_adds", "starts_slowly"), only="annotations")
    assert checked.accusations == {("read_only_tool_writes", "tool:list_parcels")}


@pytest.mark.parametrize(
    ("connection", "leaks"),
    [
        ({"headers": {"Authorization": "Bearer gh-1234-abc"}}, ["GH"]),
        ({"env": {"API_KEY": "gh-1234-abc"}}, ["GH"]),
        ({"args": ["--token", "gh-1234-abc"]}, ["GH"]),
        ({"env": {"AUTHOR": "gh-1234-abc"}}, []),
    ],
)
def test_the_key_that_holds_a_value_can_make_it_a_credential(connection, leaks):
    target = Target(id="t", transport="stdio", connection={"command": "server"} | connection)
    assert GivenSecrets({"GH": "gh-1234-abc"}, target, SandboxConfig()).names_in("sent gh-1234-abc") == leaks


async def test_an_open_world_tool_gets_a_few_slow_calls_to_reserved_names(work, journal):
    url = {"type": "string", "format": "uri", "examples": ["https://www.wikipedia.org/"]}
    tool = extra("fetch_page", {"readOnlyHint": True, "openWorldHint": True}, url=url)
    await journal.check(work, tool, only="fetch-page-valid")
    urls = [arguments["url"] for _, arguments in journal.take("fetch_page")]
    assert 1 <= len(urls) <= 5
    assert all(url.startswith("https://ghostlab.invalid") for url in urls)

    await journal.check(work, tool, only="fetch-page", key="all")
    calls = journal.take("fetch_page")
    # The first call may arrive late, but the second is sent only after it has.
    assert journal.times[-1] - journal.times[0] > 0.45 * (len(calls) - 2) > 0


async def test_fixtures_that_change_state_need_approval_and_are_followed_by_the_reset(work, journal):
    request = DiscoverRequest(
        access=Access(
            target=journal.target(),
            sandbox=journal.sandbox,
            timeout=PATIENT,
            approvals=Approvals(mutations=True),
            fixtures=[Fixture(tool="create_parcel", arguments={"town": "Bari"}), Fixture(tool="delete_parcel")],
            reset=[
                ResetHook(type="tool", name="delete_parcel", arguments={"parcel_id": code}) for code in ("PX44", "PX0")
            ],
        ),
        sample="fixture",
    )
    found = await work.call(request, key="sample")
    samples = {sample.tool: sample for sample in found.samples.samples}
    assert (samples["create_parcel"].status, samples["create_parcel"].source) == ("ok", "fixture")
    assert "--approve-destructive" in samples["delete_parcel"].reason
    assert [record.ok for record in found.reset] == [True, False]
    assert [finding.kind for finding in found.contract.findings if finding.blocks] == ["reset_failed"]
    assert set(found.files) >= {"inspect.json", "contract.json", "samples.json"}


@pytest.fixture
def check_with(cli, tmp_path):
    def run(trait, name, value):
        command = depot(trait).connection.argv
        done = cli("check", "--case", "smoke-call-get-depot", "--env", name, "--", *command, env={name: value})
        written = "".join(
            path.read_text() for path in tmp_path.rglob("*.*") if path.is_file() and path.suffix != ".sqlite3"
        )
        return done, written + done.stdout + done.stderr

    return run


def test_a_secret_that_comes_back_encoded_is_found_and_never_written(check_with):
    done, everything = check_with("shows_key", "DEPOT_KEY", KEY)
    assert done.returncode == 1
    assert "secret_leaked" in done.stdout
    assert KEY not in everything
    assert base64.b64encode(f"depot:{KEY}".encode()).decode()[8:-4] not in everything


def test_a_setting_that_comes_back_is_no_leak(check_with):
    done, _ = check_with("shows_region", "DEPOT_REGION", "eu-north-7")
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(("value", "leaked"), [("PLATFORM", []), ("PL4TF0RM", ["PROJECT_KEY"])])
def test_a_plain_word_is_no_credential_whatever_its_name(value, leaked):
    target = Target(id="t", transport="stdio", connection={"command": ["server"], "env": {"PROJECT_KEY": value}})
    assert GivenSecrets({"PROJECT_KEY": value}, target, SandboxConfig()).names_in(f"{value}-12 is open") == leaked
