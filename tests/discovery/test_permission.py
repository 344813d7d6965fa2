"""What a live target is sent. The journal holds the calls that the server really received."""

import json

import pytest

from ghostlab_formats.jobs.setup import Fixture
from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_wire.v1.discovery import Access, DiscoverRequest
from support.checks import check, depot, tracker
from support.targets import stdio_target

pytestmark = pytest.mark.usefixtures("unhurried")

READS = {"list_parcels", "get_parcel", "find_parcels", "get_depot", "ghostlab_no_such_name"}
EVERYTHING = Approvals(destructive=True)


def extra(name, annotations=None, **properties):
    schema = {"type": "object", "properties": properties, "required": [*properties]}
    return {"name": name, "inputSchema": schema} | ({"annotations": annotations} if annotations else {})


async def test_only_declared_reads_are_called_unasked(work, journal):
    checked = await journal.check(work, extra("share_list", title={"type": "string"}))
    calls = journal.take()
    assert {name for name, _ in calls} == READS
    assert any('"a"' in str(arguments.get("text")) for _, arguments in calls)
    row = checked.rows["smoke-call-share-list"]
    assert row.skip_reason == "needs_approval"
    assert row.advice.index("sealed") < row.advice.index("--waive share_list") < row.advice.index("--allow-tool")


@pytest.mark.parametrize(
    ("tool", "approvals", "is_called"),
    [
        (extra("empty_shopping_list"), Approvals(), False),
        (extra("empty_shopping_list"), EVERYTHING, False),
        (extra("check_domain_and_purchase", domain={"type": "string"}), Approvals(mutations=True), False),
        (extra("truncate_table", table={"type": "string"}), Approvals(mutations=True), False),
        (extra("truncate_table", table={"type": "string"}), EVERYTHING, True),
        (extra("drop_view", {"readOnlyHint": True}, view={"type": "string"}), Approvals(), False),
        (extra("refund_order", {"readOnlyHint": True}, order={"type": "string"}), Approvals(), False),
        (extra("refund_status", {"readOnlyHint": True}, order={"type": "string"}), Approvals(), True),
        (extra("edit_distance", {"readOnlyHint": True}, word={"type": "string"}), Approvals(), True),
        (extra("show_routes"), Approvals(), False),
        (extra("show_routes"), Approvals(tools=["show_*"]), True),
    ],
    ids=lambda each: each.get("name") if isinstance(each, dict) else None,
)
async def test_the_annotations_and_the_approvals_decide(work, journal, tool, approvals, is_called):
    await work.call(
        DiscoverRequest(access=Access(target=journal.target(extra_tool=tool), sandbox=journal.sandbox), sample="safe"),
        key="s",
    )
    await journal.check(work, tool, only=tool["name"].replace("_", "-"), approvals=approvals)
    assert bool(journal.take(tool["name"])) == is_called


async def test_approving_mutations_does_not_approve_destruction(work, journal):
    await journal.check(work, only="-call-", approvals=Approvals(mutations=True))
    assert {name for name, _ in journal.take()} - READS == {"create_parcel", "label_parcel"}


async def test_in_a_sealed_sandbox_every_tool_is_called(work):
    tool = extra("drop_view", {"readOnlyHint": True}, view={"type": "string"})
    checked = await check(work, depot(extra_tool=tool), only="smoke-call-")
    assert [row.status for row in checked.rows.values()] == ["pass"] * 8


@pytest.mark.parametrize("traits", [[], ["keeps_the_id_quiet", "unannotated"]])
async def test_with_every_approval_the_users_data_stays_as_it_was_and_ours_is_removed(work, tmp_path, traits):
    mine = {"id": "T-1", "title": "sample", "status": "open", "blocked_by": [], "body": "", "points": 1, "urgent": True}
    (store := tmp_path / "desk/issues.json").parent.mkdir()
    store.write_text(json.dumps({"T-1": mine}))
    served = "only=create_issue,get_issue,list_issues,update_issue,close_issue,delete_issue"
    target = stdio_target(tracker(served, *traits).connection.argv)
    target.connection.cwd = str(tmp_path)
    checked = await check(work, target, sandbox=SandboxConfig(backend="local"), approvals=EVERYTHING)
    assert json.loads(store.read_text()) == {"T-1": mine}
    assert {row.status for case, row in checked.rows.items() if case.startswith("smoke-call-")} == {"pass"}
    assert checked.rows["edge-update-issue-state"].status == "pass"
    assert {row.status for case, row in checked.rows.items() if case.endswith("-injection")} == {"skip"}


async def test_a_fixture_names_what_a_live_write_may_change(work, journal):
    fixtures = [Fixture(tool="label_parcel", arguments={"parcel_id": "PX41", "label": "heavy"})]
    await journal.check(work, only="label-parcel", approvals=EVERYTHING, fixtures=fixtures)
    changed = {arguments.get("parcel_id") for name, arguments in journal.take() if name not in READS}
    assert "PX41" in changed and changed.isdisjoint({"PX42", "PX43"})


async def test_the_rules_that_only_read_run_on_a_live_target(work, tmp_path):
    target = tracker("only=list_issues,create_issue", "ignores_the_query")
    target.connection.cwd = str(tmp_path)
    checked = await check(work, target, sandbox=SandboxConfig(backend="local"), only="-state")
    assert checked.accusations == {("filter_ignored", "tool:list_issues#query")}
    assert not (tmp_path / "desk/issues.json").exists()
