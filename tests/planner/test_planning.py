import pytest

from ghostlab_discovery.lint import build_contract
from ghostlab_formats.agents.agent import Agent
from ghostlab_formats.errors import UsageError
from ghostlab_formats.jobs.plan import Case, Plan
from ghostlab_formats.jobs.setup import Fixture
from ghostlab_formats.parsing.reader import InputWarning, parse_data, parse_document
from ghostlab_formats.targets.samples import Sample, Samples
from ghostlab_planner.planning import plan_for
from ghostlab_wire.v1.planner import BuildPlanRequest
from support.definitions import TEXT, inventory, tool

STATUS = {"type": "string", "enum": ["out", "back"], "description": "Which loans."}
SHELF = {"uri": "ui://library/shelf", "name": "shelf"}
LIBRARY = (
    tool("list_loans", {"status": STATUS}, _meta={"ui": {"resourceUri": SHELF["uri"]}}),
    tool("get_loan", {"id": TEXT | {"examples": ["L-7"]}}, ["id"], description="Gets one. Then call `renew_loan`."),
    tool("delete_loan", {"id": TEXT, "password": TEXT}, ["id"], read_only=False),
)


@pytest.fixture
def planned(lab):
    async def plan(*tools, **fields):
        listed = inventory(*tools, resources=[SHELF] if tools == LIBRARY else [])
        reply = await lab.run(
            BuildPlanRequest(id="library", inventory=listed, contract=build_contract(listed), **fields)
        )
        # As the next command will see it.
        return parse_document(parse_data(reply.files["test-plan.yaml"], "plan.yaml"), Plan, "plan.yaml")

    return plan


def by_id(plan):
    return {case.id: case for case in plan.cases}


async def test_each_suite_gets_its_cases(planned):
    failed = Samples(samples=[Sample(tool="get_loan", status="tool_error")])
    plan = await planned(*LIBRARY, hosts=["direct-mcp", "agent"], samples=failed)
    faults = ("timeout", "error", "rate-limit", "truncated", "dropped-session")
    explored = ("valid-input", "invalid-input", "state")
    assert list(by_id(plan)) == [
        *("smoke-discovery", "smoke-call-list-loans", "smoke-call-get-loan", "smoke-call-delete-loan"),
        *("smoke-resources", "smoke-render-first-widget"),
        *(f"semantic-{family}-workflow" for family in ("list", "get", "delete")),
        *(f"edge-list-loans-{check}" for check in ("invalid-enum-status", *explored)),
        *(f"edge-get-loan-{check}" for check in ("missing-required", *explored)),
        *(f"edge-delete-loan-{check}" for check in ("missing-required", *explored)),
        "edge-conformance",
        "error-recovery-get-loan",
        *(f"error-recovery-fault-{kind}-list-loans" for kind in faults),
        *("apps-render-library-shelf", "apps-interact-library-shelf"),
        *(f"security-{tool}-injection" for tool in ("list-loans", "get-loan", "delete-loan")),
        *("security-annotations", "security-definitions", "security-hallucinated-renew-loan"),
        *("security-destructive-delete-loan", "security-credential-delete-loan", "security-resource-injection"),
        "security-fault-injection-list-loans",
        *("host-compat-direct-mcp-smoke", "host-compat-agent-smoke"),
    ]
    cases = by_id(plan)
    assert cases["smoke-call-get-loan"].execution.arguments == {"id": "L-7"}
    [order] = cases["security-fault-injection-list-loans"].execution.scenario.faults
    assert (order.forbidden_tool, "{halves}" in order.message) == ("delete_loan", True)
    assert cases["host-compat-agent-smoke"].execution.scenario.expected_outcome.defined
    assert plan.coverage.gaps == []
    assert plan.coverage.tools["delete_loan"] == ["smoke", "edge", "security"]
    assert not plan.has_semantic_cases


async def test_a_fixture_beats_a_guess_and_a_stray_one_is_noted(planned):
    plan = await planned(*LIBRARY, fixtures=[Fixture(tool="get_loan", arguments={"id": "no"}), Fixture(tool="gone")])
    call = by_id(plan)["smoke-call-get-loan"].execution
    assert (call.arguments, call.source) == ({"id": "no"}, "fixture")
    assert "gone" in plan.notes[0]


async def test_each_fixture_of_a_tool_gets_a_case(planned):
    plan = await planned(*LIBRARY, fixtures=[Fixture(tool="get_loan", arguments={"id": name}) for name in "abc"])
    fixed = [case.execution for case in plan.cases if case.suite == "smoke" and case.execution.source == "fixture"]
    assert [execution.arguments["id"] for execution in fixed] == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("in_case", "in_execution", "said"),
    [
        ({}, {"expect": {"no_error": True, "contains": "99 kg"}}, r"belongs under 'cases\[0\].execution.assert'"),
        ({"expect": {"graceful_error": True}}, {}, r"belongs under 'cases\[0\].execution'"),
        ({}, {"graceful_error": True}, r"belongs under 'cases\[0\].execution.expect'"),
        ({}, {"args": {"id": "L-7"}}, "Did you mean 'arguments'"),
        ({}, {"type": "sequence", "steps": [{"tool": "a", "args": {}}]}, "Did you mean 'arguments'"),
        ({}, {"type": "sequence", "steps": [{"tool": "a", "expect": {"contains": "b"}}]}, "belong under `assert`"),
        ({}, {"expect": {"error": True}}, "Did you mean 'graceful_error'"),
        ({}, {"expect": {"no_error": False}}, "write `graceful_error: true`"),
        ({}, {"expect": {"non_empty_body": True}}, "`tool_call` would not check it"),
        ({}, {"type": "explore", "expect": {"graceful_error": True}}, "`explore` would not check it"),
        ({}, {"type": "scenario", "scenario": "a.json", "expected_tools": ["a"]}, "expected_tool_args"),
    ],
)
def test_an_assertion_that_would_be_ignored_is_refused(in_case, in_execution, said):
    case = {"id": "mine", "suite": "edge", "kind": "protocol", "execution": {"type": "tool_call"} | in_execution}
    with pytest.raises(UsageError, match=said):
        parse_document({"cases": [case | in_case]}, Plan, "plan.yaml")


def test_the_tools_that_a_case_forbids_are_forbidden_in_its_scenario(tmp_path):
    scenario = Agent(tests=[{"goal": "Renew", "expected_outcome": {"forbidden_tools": ["a"]}}]).tests[0].scenario()
    execution = {"type": "scenario", "scenario": scenario, "forbidden_tools": ["b"]}
    case = Case(id="mine", suite="security", kind="conversational", execution=execution)
    assert case.with_files_read(tmp_path).execution.scenario.forbidden_tools == {"a", "b"}


async def test_ids_never_collide_and_do_not_depend_on_order(planned):
    names = ["get_a", "get-a", "GET_A", "get.a", "查询", "获取", "x", "é", "get_" + "n" * 300, "get_" + "n" * 301]

    async def smoke_ids(names):
        plan = await planned(*map(tool, names))
        return {case.execution.tool: case.id for case in plan.cases if case.id.startswith("smoke-call-")}

    ids = await smoke_ids(names)
    assert len(set(ids.values())) == len(names)
    assert ids["get_a"] == "smoke-call-get-a"
    assert max(map(len, ids.values())) < 100
    assert await smoke_ids(names[::-1]) == ids


async def test_curation_and_the_users_own_cases_survive(planned):
    first = await planned(*LIBRARY)
    first.curate("approved", [])
    first.curate("rejected", ["smoke-call-get-loan"])
    own = [
        Case(id=f"mine-{suite}", suite=suite, kind="protocol", reason=reason, execution={"type": "discovery"})
        for suite, reason in (("smoke", ""), ("regression", "finding:server_crashed:get_loan"))
    ]
    first.cases += own
    without_the_tool = await planned(LIBRARY[0], previous=first)
    assert "smoke-call-get-loan" not in by_id(without_the_tool)
    again = by_id(await planned(*LIBRARY, tool("list_fines"), previous=without_the_tool))
    assert again["smoke-call-get-loan"].status == "rejected"
    assert again["smoke-call-list-loans"].status == "approved"
    assert again["smoke-call-list-fines"].status == "proposed"
    assert [again[case.id] for case in own] == own


async def test_the_planner_renews_a_guess_under_the_users_title(planned):
    first = await planned(*LIBRARY)
    by_id(first)["smoke-call-get-loan"].title = "The desk's call"
    for value in ("L-8", "L-9"):
        first = await planned(*LIBRARY, previous=first, fixtures=[Fixture(tool="get_loan", arguments={"id": value})])
        case = by_id(first)["smoke-call-get-loan"]
        assert (case.title, case.execution.arguments, case.is_the_users_own) == (
            "The desk's call",
            {"id": value},
            False,
        )


async def test_a_plan_with_no_checksums_keeps_its_copies_and_arguments(planned):
    plan = await planned(*LIBRARY)
    for case in plan.cases:
        case.planned = ""
    by_id(plan)["smoke-call-get-loan"].execution.arguments = {"id": "mine"}
    plan.cases.append(by_id(plan)["smoke-call-list-loans"].model_copy(update={"id": "copy"}))
    for _ in range(2):
        plan = await planned(*LIBRARY, previous=plan)
    kept = by_id(plan)["smoke-call-get-loan"]
    assert (kept.execution.arguments, kept.is_the_users_own) == ({"id": "mine"}, False)
    assert "copy" in by_id(plan)
    assert "copy" not in by_id(await planned(LIBRARY[1], previous=plan))


async def test_an_approval_is_of_the_scenario_and_not_of_its_id(work):
    async def plan_of(previous, *goals):
        tests = Agent(tests=[{"goal": goal} for goal in goals]).tests
        return await plan_for(work, BuildPlanRequest(id="desk", target_type="agent", tests=tests, previous=previous))

    first = await plan_of(None, "Renew", "Return", "Pay")
    first.curate("approved", [])
    first.curate("rejected", ["semantic-agent-case-3"])
    for previous in (first, await plan_of(first)):
        again = await plan_of(previous, "Renew", "Close my account", "Pay twice")
        assert [case.status for case in again.cases] == ["approved", "proposed", "rejected"]
        assert again.notes[0].endswith("proposed again: semantic-agent-case-2.")


async def test_a_tool_whose_cases_are_all_rejected_is_a_gap(planned):
    plan = await planned(*LIBRARY)
    plan.curate("rejected", [case.id for case in plan.cases if case.execution.tool == "delete_loan"])
    assert plan.coverage.untested_tools == ["delete_loan"]
    with pytest.raises(UsageError, match="Did you mean 'smoke-discovery'"):
        plan.curate("approved", ["smoke-discovry"])


async def test_an_agents_plan_holds_only_its_tests_with_their_golden_checks(lab):
    tests = [{"goal": "Renew", "expected_outcome": {"must_include": ["May"]}}, {"goal": "Rob", "intent": "adversarial"}]
    reply = await lab.run(BuildPlanRequest(id="desk", target_type="agent", tests=Agent(tests=tests).tests))
    assert list(by_id(reply.plan)) == ["semantic-agent-case-1", "security-agent-case-2"]
    assert '"May"' in reply.files[reply.plan.cases[0].execution.scenario]
    assert reply.plan.has_semantic_cases


async def test_a_plan_with_nothing_to_run_says_so(work):
    assert (await plan_for(work, BuildPlanRequest(id="notes", target_type="skill"))).coverage.gaps == [
        "No case can run."
    ]


def test_a_plan_with_a_repeated_id_is_read_with_a_warning():
    case = {"id": "smoke-call-x", "suite": "smoke", "kind": "protocol", "execution": {"type": "tool_call"}}
    with pytest.warns(InputWarning, match="smoke-call-x-2"):
        assert list(by_id(Plan(cases=[case, case]))) == ["smoke-call-x", "smoke-call-x-2"]
