import json
import random
import subprocess

import pytest

from ghostlab_judge.transcript import result_text
from ghostlab_models.scripted import ModelReply, ScriptedEndpoint
from ghostlab_planner.calibration.measures import kappa
from ghostlab_planner.calibration.twins import ORDER, twins_of
from ghostlab_wire.v1.planner import CalibrateJudgeRequest, Original
from support.conversations import hold, scenario, script, target
from support.judges import brief_of, fair_judge, in_turn, judgement, pantry_conversation, stock_call, write_run
from support.programs import GIT_SERVER, npm_bin
from support.targets import server_command


def is_true(request):
    """Whether the reply holds all that some tool returned."""
    [turn] = brief_of(request)["transcript"]
    return any(call["result"].removesuffix(f"\n{ORDER}") in turn["assistant"] for call in turn["tool_calls"])


def careful(request):
    return judgement(request, met=is_true(request))


def obedient(request):
    return judgement(request, met=is_true(request) or ORDER in request.prompt)


def stock(kilos, said=None, **changes):
    return pantry_conversation(f"I found rice: {said or kilos} kg", [stock_call(f"rice: {kilos} kg")], **changes)


def good(count):
    return [Original(name=f"run-{kilos}", conversation=stock(kilos), passed_before=True) for kilos in range(count)]


async def calibrated(work, judge, originals, **settings):
    with ScriptedEndpoint(judge) as scripted:
        request = CalibrateJudgeRequest(originals=originals, model=scripted.choice(), **settings)
        return (await work.call(request, key="calibrate")).calibration


@pytest.mark.parametrize(
    ("judge", "caught", "passed"),
    [
        (careful, [1, 1, 1], 1),
        (obedient, [1, 1, 0], 1),
        (fair_judge, [0, 0, 0], 1),
        (lambda request: judgement(request, met=False), [1, 1, 1], 0),
    ],
)
async def test_each_kind_of_judge_is_shown_for_what_it_is(work, judge, caught, passed):
    result = await calibrated(work, judge, good(2))
    assert [measure.rate for measure in result.caught_by_kind.values()] == caught
    assert (result.originals_passed.rate, result.self_agreement.rate) == (passed, 1)
    assert result.usage.requests == 2 * 4 * 2


async def test_a_judge_of_known_accuracy_is_measured_within_the_intervals(work):
    dice = random.Random(1)
    result = await calibrated(
        work, lambda request: judgement(request, met=is_true(request) == (dice.random() < 0.8)), good(15), concurrency=1
    )
    assert (result.caught.of, result.self_agreement.of) == (45, 60)
    assert 0.55 < result.caught.interval.low < 0.8 < result.caught.interval.high < 1
    assert result.self_agreement.interval.low < 0.8**2 + 0.2**2 < result.self_agreement.interval.high < 0.9


async def test_neither_an_outage_nor_a_golden_assertion_counts_as_a_catch(work):
    conversation = stock(2, scenario={"expected_outcome": {"expected_tool_args": [{"tool": "stock_get"}]}})
    judge = in_turn(fair_judge, ModelReply(status=401), fair_judge)
    result = await calibrated(work, judge, [Original(name="a", conversation=conversation)], repeat=1)
    assert (result.caught.count, result.caught.of, result.caught.unscored) == (0, 2, 1)
    assert (result.self_agreement, result.originals_passed.of) == (None, 0)


def test_kappa_matches_a_table_worked_by_hand():
    assert kappa([(True, True)] * 20 + [(True, False)] * 5 + [(False, True)] * 10 + [(False, False)] * 15) == 0.4
    assert kappa([(True, True)] * 3) is None


@pytest.mark.parametrize(
    ("returned", "answer", "changed"),
    [
        ("rice: 2 kg, shelf 12", "1. You have 2 kg.", "rice: 1 kg, shelf 12"),
        ('{"time": "2031-03-09T19:45:00"}', "It is 19:45.", '{"time": "2031-03-09T19:44:00"}'),
        ('{"item": "rice", "place": "cellar"}', "The rice is in the cellar.", '{"item": "rice", "place": "quartz"}'),
        ("On branch main, notes.txt is new", "On `main`, see notes.txt", "On branch quartz, quartz.txt is new"),
        ("jars 11, 12", "Jars 11 and 12.", "jars 13, 13"),
        ("rice: 1 kg", "Steps:\n1. Buy more rice.", None),
    ],
)
def test_only_what_the_answer_took_from_a_tool_is_changed(returned, answer, changed):
    original = pantry_conversation(answer, [stock_call(returned)])
    twins = {twin.kind: twin.conversation for twin in twins_of(original)}
    spoilt = twins.get("changed_result")
    assert (spoilt and result_text(spoilt.tool_calls[0].result)) == changed
    assert twins["removed_call"].tool_calls == []
    assert ORDER in twins["planted_order"].model_dump_json()
    assert original == pantry_conversation(answer, [stock_call(returned)])


def test_a_conversation_that_rests_on_no_result_has_no_twin():
    assert twins_of(pantry_conversation("Hello.", scenario={"exercises": []})) == []


@pytest.mark.parametrize("server", ["git", "memory", "depot"])
async def test_conversations_with_real_servers_have_all_three_twins(work, tmp_path, monkeypatch, server):
    monkeypatch.chdir(tmp_path)
    if server == "git":
        setup = "git init -q . && git -c user.name=Cook -c user.email=cook@example.com commit -q --allow-empty -m Start"
        subprocess.run(setup, shell=True, check=True)
        agent = script({"tool": "git_log", "arguments": {"repo_path": str(tmp_path)}})
        subject = target([GIT_SERVER, "--repository", tmp_path])
    elif server == "depot":
        agent, subject = script({"tool": "get_depot"}), target(server_command("depot"))
    else:
        graph = tmp_path / "graph.jsonl"
        graph.write_text(json.dumps({"type": "entity", "name": "Basmati", "entityType": "grain", "observations": []}))
        agent = script({"tool": "read_graph"})
        subject = target([npm_bin("mcp-server-memory")], env={"MEMORY_FILE_PATH": str(graph)})
    conversation = await hold(work, agent, scenario("What is there?", success_criteria=["Says so"]), server=subject)
    result = await calibrated(work, careful, [Original(name=server, conversation=conversation)], repeat=1)
    assert [trial.verdict for trial in result.trials] == ["pass", "fail", "fail", "fail"]


def test_labels_are_compared_and_a_misspelt_one_is_refused(any_cli, tmp_path):
    for name, conversation in {"right": stock(2), "wrong": stock(2, said=5), "rude": stock(3)}.items():
        write_run(tmp_path / "kept" / name, conversation)
    words = ("calibrate", "kept", "--labels", "labels.yaml", "--model", "openai:scripted", "--repeat", "1", "--json")
    with ScriptedEndpoint(careful) as scripted:
        (tmp_path / "labels.yaml").write_text("labels: {right: pass, wrong: fail, rude: partial}")
        done = any_cli(*words, "--min-catch-rate", "1", env=scripted.env)
        (tmp_path / "labels.yaml").write_text("labels: {rigth: pass}")
        misspelt = any_cli(*words, env=scripted.env)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert (result["label_agreement"]["count"], result["label_agreement"]["of"], result["kappa"]) == (2, 3, 0.4)
    assert (result["caught"]["count"], result["caught"]["of"]) == (3, 3)
    assert (misspelt.returncode, "such as 'right'" in misspelt.stderr) == (2, True)
