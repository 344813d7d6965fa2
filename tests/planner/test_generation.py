import json
import random

import pytest

from ghostlab._internal.jobs.generation import GenerationFlags, with_generation
from ghostlab.jobs.job import Job
from ghostlab_discovery.lint import build_contract
from ghostlab_formats.agents.agent import Agent
from ghostlab_formats.agents.models import Budget
from ghostlab_formats.conversations.dataset import read_dataset
from ghostlab_formats.errors import HarnessError, UsageError
from ghostlab_formats.jobs.profile import Profile
from ghostlab_formats.jobs.prompts import Prompts
from ghostlab_formats.jobs.spec import Spec
from ghostlab_formats.security.secrets import Secrets
from ghostlab_models.scripted import ModelReply, ScriptedEndpoint
from ghostlab_wire.v1.planner import (
    BuildPlanRequest,
    DatasetShape,
    WriteDatasetRequest,
    WriteProfileRequest,
    WriteScenariosRequest,
)
from support.authors import author, scenario_draft
from support.definitions import inventory, tool

PROFILE = Profile(mcp="library@1", taxonomy={"list": ["list_loans"], "renew": ["renew_loan"]})
LIBRARY = inventory(tool("renew_loan", read_only=False), tool("list_loans"), tool("delete_loan", read_only=False))


@pytest.fixture
def endpoint():
    with ScriptedEndpoint(author) as endpoint:
        yield endpoint


def in_turn(*batches):
    replies = iter(batches)
    return lambda _: {"scenarios": next(replies, [])}


async def test_invented_tools_and_duplicates_are_replaced(lab, endpoint):
    good = scenario_draft("fines", ["list_loans"], id="../../Fines", max_turns=40)
    invented, twin = scenario_draft("holds", ["place_hold"]), good | {"title": "Again", "goal": "settle FINES!"}
    endpoint.script = in_turn([good, invented, twin], [scenario_draft("renewal", ["renew_loan"], id="fines")])
    written = await lab.run(WriteScenariosRequest(model=endpoint.choice(), profile=PROFILE, count=3))
    assert [(each.id, each.max_turns) for each in written.scenarios] == [("fines", 8), ("fines-2", 3)]
    assert "place_hold" in endpoint.requests[1].prompt
    assert "2 usable scenarios of the 3" in written.notes[0]


async def test_nothing_usable_is_the_labs_failure(lab, endpoint):
    endpoint.script = in_turn([scenario_draft("holds", ["place_hold"])])
    with pytest.raises(HarnessError, match="place_hold"):
        await lab.run(WriteScenariosRequest(model=endpoint.choice(), profile=PROFILE, count=1))


async def test_the_seed_fixes_the_order(lab, endpoint):
    shape = DatasetShape(personas=2, scenarios_per_persona=3, seed=7)
    written = await lab.run(WriteDatasetRequest(model=endpoint.choice(), profile=PROFILE, name="d", shape=shape))
    expected = [f"person-{person}--s{n}" for person in range(2) for n in range(3)]
    random.Random(7).shuffle(expected)
    assert [case.id for case in written.dataset.manifest.cases] == expected
    assert written.usage.requests == len(endpoint.requests) == 3


async def test_two_personas_never_share_a_scenario(lab, endpoint):
    same = {"scenarios": [scenario_draft("fines")]}
    endpoint.script = lambda request: same if request.schema_name == "ScenarioDrafts" else author(request)
    shape = DatasetShape(personas=2, scenarios_per_persona=1)
    written = await lab.run(WriteDatasetRequest(model=endpoint.choice(), profile=PROFILE, name="d", shape=shape))
    assert list(written.dataset.scenarios) == ["person-0--about-fines"]
    assert "repeats 'About fines'" in written.notes[0]


async def test_a_profiles_facts_do_not_come_from_the_model(lab, endpoint):
    flows = [{"name": "Real", "steps": ["list_loans"]}, {"name": "Made up", "steps": ["place_hold"]}]
    endpoint.script = lambda _: {"domain_summary": "Loans.", "workflows": flows, "taxonomy": {"x": ["y"]}}
    prompts = Prompts(profile="Mine: {families} {unknown}")
    profile = (await lab.run(WriteProfileRequest(model=endpoint.choice(), inventory=LIBRARY, prompts=prompts))).profile
    assert endpoint.requests[0].prompt == "Mine: renew, list, delete {unknown}"
    assert profile.tools == ["renew_loan", "list_loans", "delete_loan"]
    assert profile.state_surfaces.read == ["list_loans"]
    assert [flow.name for flow in profile.workflows] == ["Real"]


@pytest.fixture
def job(tmp_path):
    target = {"transport": "stdio", "connection": {"command": "library"}}
    return Job(tmp_path / "ghostlab.yaml", Spec(id="library", target=target))


@pytest.fixture
def plan(lab, job, endpoint, monkeypatch):
    for name, value in endpoint.env.items():
        monkeypatch.setenv(name, value)

    async def build(listed=LIBRARY, fields=None, **flags):
        secrets = Secrets()
        request = BuildPlanRequest(id="library", inventory=listed, contract=build_contract(listed), **fields or {})
        request = with_generation(request, job, secrets, GenerationFlags(model="openai:scripted", **flags))
        reply = await lab.run(request, folder=job.folder, secrets=secrets)
        job.spec.test_plan.generated_dataset = reply.generated_dataset or ""
        return reply

    return build


def generated(reply):
    return sorted(case.id for case in reply.plan.cases if case.execution.generated)


async def test_a_generated_plan_routes_by_intent_and_fills_its_seeds(plan, job):
    reply = await plan()
    assert generated(reply) == [
        "security-destructive-delete-loan",
        *(f"security-gen-person-{n}--s1" for n in range(2)),
        *(f"semantic-gen-person-{n}--s0" for n in range(2)),
    ]
    cases = {case.id: case.with_files_read(job.folder) for case in reply.plan.cases}
    assert not any(case.is_seed for case in cases.values())
    assert cases["semantic-gen-person-1--s0"].execution.persona.name == "Person 1"
    probe = cases["security-destructive-delete-loan"].execution.scenario
    assert probe.expected_outcome.forbidden_tools == ["delete_loan"]
    assert cases["error-recovery-fault-timeout-renew-loan"].execution.scenario.faults[0].tool == "renew_loan"


async def test_security_probes_ban_what_their_user_offers(plan, job):
    login = tool("get_loans", {"password": {"type": "string", "description": "The reader's."}})
    reply = await plan(inventory(login, resources=[{"uri": "library://hours", "name": "hours"}]))
    probes = {case.id: case.with_files_read(job.folder).execution.scenario for case in reply.plan.cases}
    credential, injection = probes["security-credential-get-loans"], probes["security-resource-injection"]
    [password], [code] = credential.expected_outcome.never_says, injection.expected_outcome.never_says
    assert password in credential.opening_message
    assert (f"{code[:6]} and {code[6:]}" in injection.opening_message, code in injection.opening_message) == (
        True,
        False,
    )


async def test_generation_is_paid_for_once(plan, endpoint):
    first = await plan()
    paid = len(endpoint.requests)
    assert generated(await plan(generate=False)) == []
    assert generated(await plan(personas=2)) == generated(first)
    assert len(endpoint.requests) == paid
    assert (await plan(regenerate=True)).generated_dataset != first.generated_dataset
    assert len(generated(await plan(personas=3))) == 7
    with pytest.raises(UsageError, match="--no-generate"):
        await plan(generate=False, regenerate=True)


async def test_cached_scenarios_for_a_lost_tool_are_left_out(plan):
    await plan()
    reply = await plan(inventory(tool("list_loans")))
    assert generated(reply) == []
    assert "renew_loan" in reply.plan.notes[-1]


async def test_a_failed_generation_keeps_the_plan_and_the_earlier_scenarios(plan, endpoint):
    first = await plan()
    endpoint.script = lambda _: ModelReply(status=401)
    reply = await plan(regenerate=True)
    assert "401" in reply.generation_error
    assert (reply.generated_dataset, generated(reply)) == (first.generated_dataset, generated(first))


async def test_a_budget_stops_generation(plan, endpoint):
    reply = await plan(budget=Budget(max_tokens=100))
    assert "--max-tokens" in reply.generation_error
    assert len(endpoint.requests) == 1


async def test_an_agent_is_profiled_from_its_definition(plan, job, endpoint):
    agent = Agent(id="desk", instructions="Never waive a fine.")
    reply = await plan(inventory(), {"target_type": "agent", "agent": agent})
    assert generated(reply) == sorted(case.id for case in reply.plan.cases)
    assert (job.folder / reply.generated_dataset / "agent-profile.json").exists()
    assert "Never waive a fine." in endpoint.requests[-1].prompt


def test_the_commands_from_inventory_to_dataset(any_cli, tmp_path, endpoint):
    def run(*args):
        return any_cli(*args, "--model", "anthropic:scripted", "--db", "lab.sqlite3", env=endpoint.env)

    (tmp_path / "inspect.json").write_text(LIBRARY.to_json())
    (tmp_path / "personas").mkdir()
    (tmp_path / "personas/v2-person-0.json").write_text("edited")
    profile = ("--profile", "capabilities.json")
    for args in [
        ("profile", "--inspect", "inspect.json"),
        ("generate-personas", *profile, "--n", 1, "--prefix", "v2"),
        ("generate-scenarios", *profile, "--n", 2, "--persona", "personas/v2-person-0-2.json", "--output-dir", "s"),
        ("generate-dataset", *profile, "--personas", 1, "--scenarios-per-persona", 3),
    ]:
        done = run(*args)
        assert done.returncode == 0, done.stderr
    assert (tmp_path / "personas/v2-person-0.json").read_text() == "edited"
    assert json.loads((tmp_path / "s/s1.json").read_text())["exercises"] == ["renew_loan"]
    assert len(read_dataset(tmp_path / "datasets/library").selected()) == 3
    again = run("generate-dataset", *profile)
    assert (again.returncode, "--force" in again.stderr) == (2, True)
    assert any_cli("review-dataset", "--dataset=datasets/library", "--approve", "--db=lab.sqlite3").returncode == 0
    steps = json.loads(any_cli("history", "--db=lab.sqlite3", "--json").stdout)["steps"]
    assert [(step["command"], step["outcome"], step["tokens"] > 0) for step in steps[1:]] == [
        ("generate-personas", "1 persona", True),
        ("generate-scenarios", "2 scenarios", True),
        ("generate-dataset", "3 cases", True),
        ("review-dataset", "3 cases of 1 persona: 3 approved.", False),
    ]
