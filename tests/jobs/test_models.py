"""A model from the user's side: the short way in, a job's endpoints, and a budget that is resumed."""

import json
import os

from ghostlab_models.scripted import ModelCall, ModelReply
from support.conversations import PANTRY
from support.jobs import conversation_case, every_role, latest, read_json, write_plan, write_spec, write_target
from support.judges import judgement

MODEL = ("--model", "openai:scripted")
SMOKE = ("--suite", "smoke", "--suite", "semantic")


def conversations(folder, stage):
    results = read_json(latest(folder, stage) / "results.json")
    return results, [row for row in results["results"] if row["kind"] == "conversational"]


def test_check_with_a_model_states_the_cost_and_adds_conversations(ghostlab, model, tmp_path):
    os.environ["GHOSTLAB_MODEL_PRICES"] = "scripted=1/1"
    ended = ghostlab("check", *MODEL, *SMOKE, "--", *PANTRY)
    results, rows = conversations(tmp_path, "check")
    assert [row["status"] for row in rows] == ["pass"] * 3, ended.out
    assert ended.out.index("tokens, or $") < ended.out.index("Writing 1 persona")
    assert results["usage"]["total"]["requests"] == len(model.requests)
    schema = next(request.schema for request in model.requests if request.schema_name == "ScenarioDrafts")
    assert schema["properties"]["scenarios"]["maxItems"] == 3
    assert "stock_get" in schema["$defs"]["ScenarioDraft"]["properties"]["exercises"]["items"]["enum"]

    assert "leaves out" in ghostlab("check", *MODEL, "--profile=smoke", "--", *PANTRY).err

    model.script = lambda request: ModelReply(status=401)
    ended = ghostlab("check", *MODEL, *SMOKE, "--", *PANTRY)
    results, [lost] = conversations(tmp_path, "check")
    assert (ended.code, "401" in lost["detail"], results["totals"]["pass"] > 0) == (1, True, True)


def test_an_unfit_judge_is_named_beside_the_rate_and_is_not_tried_again(ghostlab, model, tmp_path):
    model.script = lambda request: judgement(request, gullible=True) if request.schema_name else every_role(request)
    write_spec(tmp_path, hosts=[{"id": "aut", "kind": "builtin"}])
    write_plan(tmp_path, [conversation_case("first"), conversation_case("second")])
    for _ in range(2):
        ended = ghostlab("test", *MODEL)
    assert "The judge gave no verdict on 2 conversations: openai:scripted is unfit to judge" in ended.out
    assert sum(bool(request.schema_name) for request in model.requests) == 1
    assert all("unfit" in (latest(tmp_path, "test") / name).read_text() for name in ("results.md", "dashboard.html"))


def test_a_resumed_run_spends_only_what_is_left_and_reports_the_whole(ghostlab, model, tmp_path):
    write_spec(tmp_path, hosts=[{"id": "aut", "kind": "builtin"}])
    write_plan(tmp_path, [conversation_case(name) for name in "abc"])
    for limit, requests in [(300, 3), (300, 3), (10_000, 7)]:
        ghostlab("test", *MODEL, "--no-judge", "--concurrency=1", "--resume", "--max-tokens", limit)
        assert conversations(tmp_path, "test")[0]["usage"]["total"]["requests"] == len(model.requests) == requests


def test_a_job_keeps_its_endpoint(ghostlab, model, tmp_path):
    write_target(tmp_path, PANTRY)
    ghostlab("create", "-y", "--name=j", "--target=target.json", *MODEL, "--personas=1", "--no-discover")
    # Were it forgotten, the requests would go here.
    os.environ["OPENAI_BASE_URL"] = f"{model.url}/elsewhere"
    for command in (["discover"], ["plan"], ["test", "--suite=semantic"]):
        ghostlab(*command, "--job=j")
    assert {row["status"] for row in conversations(tmp_path, "test")[1]} == {"pass"}


def test_with_no_model_a_new_job_plans_no_conversations_and_can_be_ready(ghostlab, tmp_path):
    write_target(tmp_path, PANTRY)
    ended = ghostlab("create", "-y", "--name=j", "--target=target.json")
    assert (ended.code, "plans no conversations" in ended.out, "Verdict: ready" in ended.out) == (0, True, True), ended


def test_a_probe_tries_each_role(ghostlab, model):
    def roles():
        checks = json.loads(ghostlab("doctor", "--probe", *MODEL, "--json").out)["checks"]
        return [(each["status"], each["detail"]) for each in checks if each["subject"].startswith("as the")]

    def able(request):
        if request.tools:
            call = ModelReply(calls=[ModelCall("get_weather", {"city": "Oslo"})])
            return request.tool_results[0] if request.tool_results else call
        return judgement(request) if request.schema_name else "A table for two, please."

    def weak(request):
        if request.schema_name:
            return judgement(request, gullible=True)
        return '{"name": "get_weather"}' if request.tools else "How can I assist you?"

    model.script = able
    assert [status for status, _ in roles()] == ["ok"] * 3
    model.script = weak
    for (status, detail), words in zip(roles(), ["came back as text", "spoke as the assistant", "unfit"], strict=True):
        assert (status, words in detail) == ("failed", True)
