"""Many cases on one server: who is blamed when it dies, and what a very large one costs."""

from ghostlab_discovery.budget import FEWEST_CALLS, LIMITS
from ghostlab_discovery.cases.batch import MOST_HANGS
from ghostlab_formats.jobs.plan import Case
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_wire.v1.discovery import Access, CaseBatch, RunProtocolCasesRequest
from support.checks import depot
from support.targets import PATIENT, listening, remote_target, server_command, stdio_target


def calling(*tools):
    executions = [{"type": "tool_call", "tool": tool, "arguments": {}} for tool in tools]
    return [Case(id=f"call-{n}", suite="smoke", kind="protocol", execution=each) for n, each in enumerate(executions)]


async def statuses(work, target, cases, timeout=PATIENT):
    request = RunProtocolCasesRequest(
        batch=CaseBatch(access=Access(target=target, sandbox=SandboxConfig(), timeout=timeout), cases=cases)
    )
    request.batch.access.approvals.destructive = True
    return (await work.call(request, key="cases")).results


async def test_a_remote_server_that_stays_down_is_blamed_once(work):
    with listening(server_command("frames", "--http")) as origin:
        rows = await statuses(work, remote_target(f"{origin}/mcp"), calling("pid", "exit", "pid"))
    assert [(row.status, row.skip_reason) for row in rows] == [("pass", None), ("error", None), ("skip", "stopped")]
    assert rows[1].findings[0].kind == "server_crashed"


async def test_a_server_that_keeps_hanging_is_left(work):
    cases = calling(*["sleep"] * (MOST_HANGS + 1))
    for case in cases:
        case.execution.arguments = {"seconds": 600}
    target = stdio_target(server_command("frames"))
    target.startup.timeout_seconds = PATIENT
    rows = await statuses(work, target, cases, timeout=4)
    assert [row.status for row in rows] == ["error"] * MOST_HANGS + ["skip"]


async def test_a_sequence_carries_an_id_and_a_misspelt_name_blames_nobody(work):
    def sequence(name, pointer):
        listing = {"tool": "list_parcels", "save": {"parcel": pointer}}
        steps = [listing, {"tool": "get_parcel", "arguments": {"parcel_id": f"{{{{{name}}}}}"}}]
        return Case(
            id=name + pointer, suite="regression", kind="protocol", execution={"type": "sequence", "steps": steps}
        )

    first = "/parcels/0/parcel_id"
    rows = await statuses(
        work, depot("random_ids"), [sequence("parcel", first), sequence("parcle", first), sequence("parcel", "/id")]
    )
    assert [row.status for row in rows] == ["pass", "skip", "fail"]
    assert "'parcle'" in rows[1].detail


async def test_a_case_for_a_tool_that_is_gone_fails_alone(work):
    rows = await statuses(work, depot(), calling("get_van", "get_depot"))
    assert [row.status for row in rows] == ["error", "pass"]
    assert "no tool 'get_van'" in rows[0].detail


async def test_a_server_that_does_not_start_fails_every_case(work):
    rows = await statuses(work, depot("extra_tool=not JSON"), calling("get_depot", "get_depot"))
    assert [(row.status, row.owner) for row in rows] == [("error", "target")] * 2


def test_many_tools_share_the_budget_of_a_batch():
    limits = LIMITS["default"]
    assert limits.shared_by(3) == limits
    assert FEWEST_CALLS <= limits.shared_by(200).calls <= limits.batch_calls / 200
