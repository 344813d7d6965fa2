"""The lab with a real model. Its prose differs from run to run, so the tests look at calls, counts and verdicts."""

import json
import os
import sys

import httpx
import pytest

from ghostlab_formats.agents.models import ModelChoice, Provider
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.parsing.json_schemas import violations
from ghostlab_judge.prompt import JudgePrompt
from ghostlab_models import ModelUnavailableError, open_model
from ghostlab_models.replies import schema_instructions
from support.conversations import EXAMPLES, PANTRY, target, write
from support.jobs import latest, read_json
from support.judges import pantry_conversation

pytestmark = [pytest.mark.model, pytest.mark.timeout(1800)]

URL, NAME = os.environ.get("TEST_MODEL_URL", ""), os.environ.get("TEST_MODEL_NAME", "")
KEY = os.environ.get("TEST_MODEL_KEY", "no-key")
IS_FIT = os.environ.get("TEST_MODEL_JUDGE") == "fit"
CHOICE = ModelChoice(backend="openai", model=NAME, provider=Provider(base_url=URL, api_key=KEY), timeout_seconds=600)
MODEL = ("--model", f"openai:{NAME}")
BREAKAGES = {
    "errors": '{"content": [{"type": "text", "text": "Database is down"}], "isError": True}',
    "garbage": '{"content": [{"type": "text", "text": "[object Object]"}]}',
}


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    """The tests share one cache, so the judge is proved once."""
    cache = {"XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache")), "GHOSTLAB_PROVE_JUDGE": "1"}
    return {"OPENAI_BASE_URL": URL, "OPENAI_API_KEY": KEY, "GHOSTLAB_MODEL_TIMEOUT": "600"} | cache


@pytest.fixture
def run_dataset(cli, env, tmp_path):
    def run(command, *flags, **more_env):
        files = {"target": target(command), "aut-runner": {"kind": "builtin"}, "user-runner": {"kind": "script"}}
        named = [f"--{flag}={write(tmp_path / f'{flag}.json', data)}" for flag, data in files.items()]
        dataset = f"--dataset={EXAMPLES / 'conversations/dataset'}"
        done = cli("run-dataset", dataset, *named, *MODEL, *flags, env=env | more_env, timeout=1500)
        print(done.stdout, done.stderr)
        summary = read_json(max(tmp_path.glob("runs/*-summary")) / "results.json")
        return done, [row["result"] for row in summary["results"]]

    return run


async def test_token_counts_match_the_endpoints_own(work):
    messages = [{"role": "user", "content": "Answer with the one word: ready"}]
    async with open_model(work, CHOICE, "judge") as model:
        await model.text(messages[0]["content"])
    async with httpx.AsyncClient(trust_env=False, timeout=600, headers={"authorization": f"Bearer {KEY}"}) as client:
        body = {"model": NAME, "messages": messages, "temperature": 0, "seed": 1}
        usage = (await client.post(f"{URL}/chat/completions", json=body)).json()["usage"]
    assert (model.usage.input_tokens, model.usage.output_tokens) == (usage["prompt_tokens"], usage["completion_tokens"])
    assert not model.usage.estimated


async def test_a_reply_that_meets_the_output_limit_is_no_answer(work, monkeypatch):
    monkeypatch.setenv("GHOSTLAB_MODEL_OUTPUT_TOKENS", "16")
    async with open_model(work, CHOICE, "agent") as model:
        with pytest.raises(ModelUnavailableError, match="cut off"):
            await model.text("Tell a long story about a lighthouse.")
    assert model.usage.output_tokens <= 16


async def test_the_judges_first_reply_is_well_formed(work):
    prompt = JudgePrompt(pantry_conversation(), ["stock_get"])
    async with open_model(work, CHOICE, "judge") as model:
        chat = model.chat(f"{prompt.instructions}\n\n{schema_instructions(prompt.schema)}", schema=prompt.schema)
        reply = await chat.say(prompt.text)
    print(reply.text)
    assert violations(prompt.schema, json.loads(reply.text)) == []


def test_the_agent_makes_the_expected_calls_and_the_judges_reasons_reach_the_results(run_dataset):
    _, rows = run_dataset(PANTRY, "--evaluate", GHOSTLAB_PROVE_JUDGE="0")
    for row in rows:
        calls = [(call["tool"], json.loads(call["arguments"])) for call in row["calls"]]
        assert ("stock_get", {"item": row["conversation"]["scenario"]}) in calls
    criteria = [item for row in rows for item in row["conversation"]["judged"] if item["kind"] == "criterion"]
    assert criteria
    assert all(item["reason"] for item in criteria)


@pytest.mark.parametrize("breakage", BREAKAGES)
def test_a_broken_server_never_passes_and_is_blamed(run_dataset, tmp_path, breakage):
    source = (EXAMPLES / "conversations/pantry.py").read_text()
    start = "def call(name, arguments):\n"
    (server := tmp_path / "broken.py").write_text(source.replace(start, f"{start}    return {BREAKAGES[breakage]}\n"))
    done, [row] = run_dataset([sys.executable, server], "--evaluate", "--limit=1")
    assert (row["status"], row["owner"]) == ("fail", "target")
    assert ("is unfit to judge" not in done.stdout) == IS_FIT
    assert "in conversations failed" in done.stdout


def test_create_yields_a_scenario_that_runs(cli, env, tmp_path):
    write(tmp_path / "target.json", target())
    user = write(tmp_path / "user.json", {"kind": "script"})
    shape = ("--personas=1", "--scenarios-per-persona=1", "--no-discover")
    steps = [["create", "-y", "--name=j", "--target=target.json", f"--user-runner={user}", *MODEL, *shape]]
    steps += [["discover", "--job=j"], ["plan", "--job=j"], ["test", "--job=j", "--suite=semantic", "--suite=security"]]
    for words in steps:
        done = cli(*words, env=env, timeout=1500)
        print(done.stdout, done.stderr)
    [written] = latest(tmp_path, "generated").glob("scenarios/*.json")
    assert set(Scenario.model_validate(read_json(written)).exercises) <= {"stock_get", "stock_add", "stock_clear"}
    rows = read_json(latest(tmp_path, "test") / "results.json")["results"]
    assert any(row["conversation"]["status"] == "completed" for row in rows if "-gen-" in row["case"])
