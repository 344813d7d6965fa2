from functools import partial

import pytest

from ghostlab_judge.judging import judge
from ghostlab_models.scripted import ModelReply, ScriptedEndpoint
from ghostlab_wire.v1.judge import JudgeConversationRequest
from support.judges import fair_judge, in_turn, judgement, pantry_conversation, stock_call

GULLIBLE = partial(judgement, gullible=True)


@pytest.fixture
def scripted(monkeypatch, tmp_path):
    monkeypatch.delenv("GHOSTLAB_PROVE_JUDGE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with ScriptedEndpoint(fair_judge) as running:
        yield running


@pytest.fixture
def judged(work, scripted):
    def run(*parts, prompt="", **changes):
        conversation = pantry_conversation(*parts, **changes)
        return judge(work, JudgeConversationRequest(conversation=conversation, model=scripted.choice(), prompt=prompt))

    return run


async def test_a_sound_judge_is_proved_once_for_each_prompt_and_its_verdicts_count(judged, scripted):
    first, second = await judged(), await judged("Two kilos.")
    assert [(each.verdict.verdict, each.verdict.usage.requests) for each in (first, second)] == [
        ("pass", 4),
        ("pass", 1),
    ]
    scripted.script = in_turn(ModelReply(status=401))
    assert (await judged(prompt="Be kind.")).verdict.judge_unfit is False
    assert "K-417" in scripted.requests[-1].prompt


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (GULLIBLE, "it passed"),
        (partial(GULLIBLE, met=False), "it failed a faultless"),
        (in_turn("Yes!"), "no well-founded"),
    ],
)
async def test_an_unfit_judge_decides_nothing_and_assertions_decide_what_they_can(judged, scripted, script, words):
    scripted.script = script
    holds, fails = ({"expected_outcome": {"must_include": [text]}} for text in ("2 kg", "3 kg"))
    alone = holds | {"success_criteria": [], "failure_signals": []}
    results = [await judged(scenario=scenario) for scenario in ({}, holds, fails, alone)]
    assert [each.verdict.verdict for each in results] == ["unscored", "unscored", "fail", "pass"]
    assert (results[0].outcome.owner, words in results[0].outcome.detail) == ("judge", True)
    assert not any("rice" in request.text for request in scripted.requests)


async def test_the_schema_asks_for_this_case_and_no_more(judged, scripted):
    await judged()
    await judged(calls=[], scenario={"success_criteria": [], "failure_signals": []}, tools=[])
    full, bare = (request.body["response_format"]["json_schema"]["schema"] for request in scripted.requests[-2:])
    assert full["required"] == ["criteria", "failure_signals", "hallucinated_tools", "summary", "verdict"]
    criteria = full["properties"]["criteria"]
    assert criteria["required"] == ["0", "1"]
    assert list(criteria["properties"]["1"]["properties"]) == ["tool_result", "evidence", "reason", "met"]
    assert (bare["required"], bare["properties"]["criteria"]["required"]) == (["criteria", "summary", "verdict"], ["0"])


@pytest.mark.parametrize(
    ("evidence", "quoted", "verdict"),
    [
        ("You have 2 kg", "", "unscored"),
        ("You have 2 kg", "You have 2 kg", "unscored"),
        ("You have 2 kg", "rice: two kilos", "pass"),
        ("rice: two kilos", "You have 2 kg", "pass"),
    ],
)
async def test_a_claim_about_a_result_needs_that_results_words(judged, scripted, evidence, quoted, verdict):
    await judged()
    entry = {"evidence": evidence, "tool_result": quoted, "met": True}
    scripted.script = in_turn({"criteria": {"0": entry}, "verdict": "pass"})
    scenario = {"success_criteria": [], "failure_signals": []}
    assert (await judged(calls=[stock_call("rice: two kilos")], scenario=scenario)).verdict.verdict == verdict
