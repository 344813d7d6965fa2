"""What an outsider does, with nothing but the protos."""

import json
from contextlib import asynccontextmanager

import grpc
import pytest
from google.protobuf.json_format import MessageToDict, ParseDict

from ghostlab_models.scripted import ScriptedEndpoint
from ghostlab_runtime.run_store import RunStore
from ghostlab_wire.codec import protobuf_type
from ghostlab_wire.v1.events_pb2 import Event
from support.checks import depot
from support.conversations import GET_RICE, PANTRY, directive, scenario, script
from support.gateway import gateway
from support.judges import fair_judge

URL = {"url": "http://127.0.0.1:9/mcp"}
SERVER = {"command": PANTRY}
AGENT = {"agent": {"script": json.dumps(script(GET_RICE))}}
RICE = json.dumps(scenario(expected_outcome={"must_include": ["2 kg"]}))
PLAN = """
cases:
- {id: listing, suite: smoke, kind: protocol, execution: {type: discovery}}
- id: rice
  suite: smoke
  kind: protocol
  execution: {type: tool_call, tool: stock_get, arguments: {item: rice}, expect: {no_error: true}}
- {id: talk, suite: semantic, kind: conversational, execution: {type: scenario, scenario: rice.json}}
"""


@asynccontextmanager
async def outsider(**settings):
    async with gateway(**settings) as lab:
        connection = lab.lab().connection

        async def call(method, unknown=b"", **fields):
            request = ParseDict(fields, protobuf_type(f"{method}Request")())
            if unknown:
                request.target.MergeFromString(unknown)
            response = await getattr(connection.stub, method)(request, metadata=connection.metadata)
            return MessageToDict(response, preserving_proto_field_name=True)

        async def run(method, **fields):
            return await call("GetRun", run_id=(await call(method, **fields))["run_id"], wait=True)

        lab.call, lab.run = call, run
        yield lab


def counted(run):
    return {status: number for status, number in run["counts"].items() if number}


async def test_a_check_tells_its_findings_and_the_cases_that_failed():
    target = {"command": depot("indexes_the_text").connection.argv, "name": "depot"}
    async with outsider() as lab:
        run = await lab.run("SubmitCheck", target=target, selection={"cases": ["edge-find-parcels-valid-input"]})
    assert (run["verdict"], counted(run)) == ("VERDICT_NOT_READY", {"fail": 1}), run
    assert run["run"]["started"] == {"operation": "planner.check", "label": "depot", "detached": True}
    finding, outcome = run["findings"][0], run["cases"][0]["outcome"]
    assert (finding["kind"], finding["severity"]) == ("internal_error", "SEVERITY_ERROR")
    assert finding["place"].startswith("tool:find_parcels")
    assert (outcome["status"], outcome["owner"]) == ("STATUS_FAIL", "OWNER_TARGET")


async def test_a_server_that_does_not_start_gets_a_verdict_without_its_secret(monkeypatch, tmp_path):
    monkeypatch.setenv("OF_THE_LAB", "the operator's")
    says = ["sh", "-c", 'echo "got $A and $B in $PWD" >&2; exit 1']
    target = {"command": says, "env": {"A": "${KEY}", "B": "${OF_THE_LAB}"}, "cwd": str(tmp_path)}
    async with outsider() as lab:
        started = await lab.call("SubmitCheck", target=target, options={"secrets": {"KEY": "hunter2"}})
        run = await lab.call("GetRun", run_id=started["run_id"], wait=True)
        stored = [record.payload async for record in lab.bus.events.read()]
    assert started["warnings"] == ["OF_THE_LAB is not set, so 'server' gets ${OF_THE_LAB} as written."]
    assert (run["verdict"], counted(run)) == ("VERDICT_NOT_READY", {"error": 1})
    assert f"got ${{KEY}} and ${{OF_THE_LAB}} in {tmp_path}" in run["cases"][0]["outcome"]["detail"]
    assert not any(b"hunter2" in payload for payload in stored)


async def test_a_plan_is_run_with_its_conversations_or_without():
    given = {"target": SERVER, "plan": PLAN, "review": "waived_tools: [stock_add, stock_clear]"}
    async with outsider() as lab:
        alone = await lab.run("SubmitTest", **given)
        talking = await lab.run("SubmitTest", **given, conversations=AGENT, files={"rice.json": RICE})
    assert counted(alone) == {"pass": 2, "skip": 1}, alone
    assert (talking["verdict"], counted(talking)) == ("VERDICT_READY", {"pass": 3}), talking


async def test_a_dataset_is_run_once_for_a_run_id(tmp_path):
    wrong = json.dumps(scenario(id="more", expected_outcome={"must_include": ["3 kg"]}))
    given = {"target": SERVER, "cases": [{"scenario": RICE}, {"scenario": wrong}], "conversations": AGENT}
    async with outsider() as lab, lab.client() as client:
        runs = [await lab.run("SubmitDatasetRun", **given, options={"run_id": "build-1"}) for _ in range(2)]
        await client.watch("build-1", tmp_path)
    assert runs[0] == runs[1]
    assert (runs[0]["verdict"], counted(runs[0])) == ("VERDICT_FAILED", {"pass": 1, "fail": 1})
    rows = json.loads((tmp_path / "summary/results.json").read_text())["results"]
    assert [(tmp_path / row["run_dir"] / "events.jsonl").exists() for row in rows] == [True, True]


async def test_models_play_the_agent_and_judge_with_the_callers_key():
    story = json.dumps(scenario(directive(GET_RICE), success_criteria=["States the amount"]))
    with ScriptedEndpoint() as agent, ScriptedEndpoint(fair_judge) as judge:
        plays, judges = (
            {"api": "API_OPENAI", "name": "scripted", "base_url": each.provider().base_url, "api_key": "${KEY}"}
            for each in (agent, judge)
        )
        async with outsider() as lab:
            run = await lab.run(
                "SubmitDatasetRun",
                target=SERVER,
                cases=[{"scenario": story}],
                conversations={"agent": {"model": plays}, "judge": judges},
                options={"secrets": {"KEY": agent.provider().api_key}},
            )
    assert (run["verdict"], counted(run)) == ("VERDICT_PASSED", {"pass": 1}), run
    assert "2 kg of rice" in judge.requests[0].text


def talk(**conversations):
    return {"target": URL, "cases": [{"scenario": RICE}], "conversations": AGENT | conversations}


MODEL = {"api": "API_OPENAI", "name": "unheard-of", "base_url": "http://127.0.0.1:9/v1"}
MISTAKES = [
    ("SubmitCheck", {}, "'target' is missing"),
    ("SubmitCheck", {"target": {}}, "target: give it either `url` or `command`"),
    ("SubmitCheck", {"target": URL | SERVER}, "target: give it either `url` or `command`"),
    ("SubmitCheck", {"target": {"url": "127.0.0.1:9"}}, "target: The `url` of 'server' is not a web address"),
    ("SubmitCheck", {"target": {"command": [""]}}, "target.command:"),
    ("SubmitCheck", {"target": URL | {"env": {"A": "b"}}}, "target.env:"),
    ("SubmitCheck", {"target": URL | {"headers": {"a b": "c"}}}, "headers"),
    ("SubmitCheck", {"target": SERVER | {"cwd": "here"}}, "target.cwd:"),
    ("SubmitCheck", {"target": URL | {"timeout": 0}}, "'target.timeout' must be greater than 0"),
    ("SubmitCheck", {"target": URL | {"timeout": "NaN"}}, "'target.timeout' must be"),
    ("SubmitCheck", {"target": URL, "selection": {"depth": 7}}, "'selection.depth' must be"),
    ("SubmitCheck", {"target": URL, "selection": {"suites": ["smok"]}}, "selection.suites: there is no suite 'smok'"),
    ("SubmitCheck", {"target": URL, "options": {"run_id": "a.b"}}, "options.run_id:"),
    (
        "SubmitCheck",
        {"target": URL, "unknown": b"\xf8\x01\x01"},
        "SubmitCheck.target: this lab knows no field number 31",
    ),
    ("SubmitTest", {"target": URL}, "'plan'"),
    ("SubmitTest", {"target": URL, "plan": "cases: ["}, "plan: not valid YAML"),
    ("SubmitTest", {"target": URL, "plan": "cases: [{id: a}]"}, "plan: 'cases[0].suite' is missing"),
    ("SubmitTest", {"target": URL, "plan": PLAN, "selection": {"cases": ["ric"]}}, "selection.cases: There is no"),
    (
        "SubmitTest",
        {"target": URL, "plan": PLAN, "review": "gates: {min_pass_rate: 90}"},
        "review: 'gates.min_pass_rate'",
    ),
    ("SubmitTest", {"target": URL, "plan": PLAN, "conversations": AGENT}, "files: the plan names 'rice.json'"),
    ("SubmitDatasetRun", talk() | {"cases": []}, "'cases'"),
    ("SubmitDatasetRun", talk() | {"cases": [{"scenario": "id: a"}]}, "cases[0].scenario: "),
    ("SubmitDatasetRun", talk() | {"cases": [{"scenario": RICE}] * 2}, "cases: two have the id 'rice'"),
    ("SubmitDatasetRun", talk(agent={}), "conversations.agent: give it either"),
    ("SubmitDatasetRun", talk(user={"script": "kind: mock"}), "conversations.user.script: its `kind`"),
    ("SubmitDatasetRun", talk(judge={"name": "a"}), "'conversations.judge.api' is missing"),
    ("SubmitDatasetRun", talk(judge=MODEL | {"base_url": "here"}), "conversations.judge.base_url:"),
    ("SubmitDatasetRun", talk(judge=MODEL | {"api_key": "${KEY}"}), "conversations.judge.api_key:"),
    ("SubmitDatasetRun", talk(judge=MODEL, budget={"max_cost_usd": 1}), "conversations.budget.max_cost_usd:"),
    ("GetRun", {}, "run_id: it is missing"),
]


@pytest.mark.parametrize(("method", "fields", "message"), MISTAKES, ids=[each[2] for each in MISTAKES])
async def test_a_mistake_is_refused_by_its_fields_name(method, fields, message):
    async with outsider() as lab:
        with pytest.raises(grpc.aio.AioRpcError) as refused:
            await lab.call(method, **fields)
        assert await lab.call("ListRuns") == {}
    assert refused.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert message in refused.value.details()


@pytest.mark.parametrize(
    ("settings", "target", "message"),
    [
        ({"shared": True}, URL, "may not connect to http://127.0.0.1:9"),
        ({"shared": True}, SERVER, "installed on your machine"),
        ({"max_request_size": 20}, URL, "GHOSTLAB_MAX_REQUEST_SIZE"),
    ],
)
async def test_the_operators_limits_hold(settings, target, message):
    async with outsider(**settings) as lab:
        with pytest.raises(grpc.aio.AioRpcError, match=message):
            await lab.call("SubmitCheck", target=target)


async def test_a_run_has_no_verdict_until_it_ends_and_a_long_list_is_cut():
    async with outsider() as lab:
        with pytest.raises(grpc.aio.AioRpcError, match="NOT_FOUND"):
            await lab.call("GetRun", run_id="run")
        run_store = RunStore(lab.bus, "run")
        await run_store.emit(Event(run_started={}), "")
        for _ in range(5):
            await run_store.emit(Event(case_finished={"status": "fail", "owner": "target", "detail": "x" * 10**6}))
        under_way = await lab.call("GetRun", run_id="run")
        await lab.call("CancelRun", run_id="run")
        ended = await lab.call("GetRun", run_id="run", wait=True)
    assert ("verdict" in under_way, counted(under_way)) == (False, {"fail": 5})
    assert (len(under_way["cases"]), under_way["shortened"]) == (1, True)
    assert (ended["verdict"], ended["reasons"]) == ("VERDICT_CANCELLED", ["The run was cancelled."])
