import json

import pytest

from ghostlab_models.scripted import ModelReply, ScriptedEndpoint
from support.conversations import events_in, write
from support.judges import brief_of, fair_judge, in_turn, judgement, pantry_conversation, write_run

MODEL = ("--model", "openai:scripted")


@pytest.fixture
def scripted():
    with ScriptedEndpoint(fair_judge) as running:
        yield running


@pytest.fixture
def run(tmp_path):
    return write_run(tmp_path / "runs/rice", pantry_conversation())


def stored(run, name="verdict.json"):
    return json.loads((run / name).read_text())


def test_evaluate_writes_a_verdict_and_pays_for_it_once(any_cli, scripted, run):
    first, second = (any_cli("evaluate", "--run", run, *MODEL, "--json", env=scripted.env) for _ in range(2))
    assert (first.returncode, second.returncode) == (0, 0), first.stderr
    assert (json.loads(first.stdout)["cached"], json.loads(second.stdout)) == (False, stored(run))
    assert (stored(run)["verdict"], stored(run)["cached"], len(scripted.requests)) == ("pass", True, 1)
    assert [event["type"] for event in events_in(run)[-4:]] == ["evaluation_started", "evaluation_finished"] * 2
    assert not any(scripted.env["OPENAI_API_KEY"] in file.read_text() for file in run.iterdir())


def test_an_outage_does_not_erase_what_the_assertions_settled(cli, scripted, tmp_path):
    checked = pantry_conversation(scenario={"expected_outcome": {"must_include": ["2 kg"]}})
    run, scripted.script = write_run(tmp_path / "checked", checked), lambda _: ModelReply(status=401)
    codes = [cli("evaluate", "--run", run, *flags, env=scripted.env).returncode for flags in ([], MODEL)]
    assert (codes, stored(run)["verdict"]) == ([0, 1], "pass")


def test_the_history_notes_a_verdict_only_when_asked(cli, scripted, run, tmp_path):
    for flags in ([], ["--no-cache", "--db=lab.sqlite3"]):
        cli("evaluate", "--run", run, *MODEL, *flags, env=scripted.env)
    assert [path.name for path in tmp_path.glob("*.sqlite3")] == ["lab.sqlite3"]
    assert cli("history", "--db=lab.sqlite3").stdout.split()[-5:] == ["evaluate", "pass", "120", "unknown", str(run)]


def test_partial_fails_only_when_strict_and_an_outage_loses_no_verdict(cli, scripted, run):
    scripted.script = in_turn(lambda request: judgement(request, met=[True, False]), ModelReply(status=401))
    flags = ("evaluate", "--run", run, "--llm-backend", "anthropic", "--model", "scripted")
    assert [cli(*flags, *strict, env=scripted.env).returncode for strict in ([], ["--strict"])] == [0, 1]
    down = cli(*flags, "--no-cache", env=scripted.env)
    assert (down.returncode, stored(run)["verdict"]) == (1, "partial")
    assert "unscored. anthropic:scripted answered HTTP 401" in down.stdout


@pytest.mark.parametrize(
    ("wanted", "verdict", "code"), [(["2 kg"], "pass", 0), (["3 kg"], "fail", 1), ([], "unscored", 1)]
)
def test_with_no_model_the_assertions_decide(cli, tmp_path, wanted, verdict, code):
    run = write_run(tmp_path / "run", pantry_conversation(scenario={"expected_outcome": {"must_include": wanted}}))
    done = cli("evaluate", "--run", run / "events.jsonl", env={"GHOSTLAB_CODEX_BIN": "not-installed"})
    assert (stored(run)["verdict"], done.returncode) == (verdict, code)


def test_capabilities_say_which_tools_are_invented(cli, scripted, tmp_path):
    run = write_run(tmp_path / "run", pantry_conversation("I asked stock_guess: 2 kg."))
    scripted.script = lambda request: judgement(request) | {"hallucinated_tools": ["stock_guess"]}
    capabilities = write(tmp_path / "capabilities.json", {"taxonomy": {"stock": ["stock_get"]}})
    done = cli("evaluate", "--run", run, "--capabilities", capabilities, *MODEL, env=scripted.env)
    assert (done.returncode, stored(run)["gates"]) == (1, ["hallucinated_tools:stock_guess"])


def test_critique_sees_the_definitions_of_the_tools_that_were_used(cli, scripted, run, tmp_path):
    tools = [{"name": "stock_get", "description": "Gets."}, {"name": "stock_add"}]
    inspect = write(tmp_path / "inspect.json", {"tools": tools})
    done = cli("critique", "--run", run, "--inspect", inspect, *MODEL, env=scripted.env)
    assert "Tool design: 4 of 5." in done.stdout, done.stderr
    assert brief_of(scripted.requests[0])["tools"] == tools[:1]
    assert stored(run, "critique.json")["exercised_tools"] == ["stock_get"]
    scripted.script = in_turn("No idea.")
    assert cli("critique", "--run", run, *MODEL, env=scripted.env).returncode == 1
    assert "Give an example." in (run / "critique.md").read_text()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["evaluate", "--run", "nowhere"], "nowhere: there is no such folder"),
        (["evaluate", "--run", "runs"], "Name one in it, such as runs/rice"),
        (["evaluate", "--run", "torn"], "events.jsonl, line 1: not valid JSON"),
        (["critique", "--run", "runs/rice"], "A critique needs a model"),
    ],
)
def test_bad_usage_is_named(cli, run, tmp_path, words, cause):
    write(tmp_path / "torn/events.jsonl", None).write_text('{"type": "run_sta')
    done = cli(*words, env={"GHOSTLAB_CODEX_BIN": "not-installed"})
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
