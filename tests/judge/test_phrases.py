import pytest

from ghostlab_formats.conversations.conversation import Turn
from ghostlab_judge.judging import judge
from ghostlab_judge.phrases import states
from ghostlab_wire.v1.judge import JudgeConversationRequest
from support.judges import pantry_conversation, stock_call

STATED = {
    "2": [
        "2.",
        "2, or so",
        "2.0 kg",
        "2,00 kg",
        "**2** kg",
        "Bins 1,2,3",
        "1-2",
        "1\u20132",
        "- 2",
        "A-2",
        "on 02 May",
    ],
    "2 kg": ["**2** kg", "`2` kg", "12 kg or 2 kg"],
    "3": ["Bins 1,2,3"],
    "40": ["$40", "40%", "30%-40%", "(40)", "Done.40 are left", "2024-40", "+40"],
    "-40": ["It is -40", "It is \u221240", "It is -40.0"],
    "2.5": ["2.50", "2.5."],
    "1,200": ["$1,200.00", "1,200, then more"],
    "21:00": ["T21:00:00+09:00"],
    "owe -": ["You owe -40"],
    "2 * 3": ["2 * 3"],
}
NOT_STATED = {
    "2": [
        "12",
        "20",
        "2.99",
        "2,99",
        "0.2",
        ".2",
        "1,2 kg",
        "2,000",
        "2.000",
        "-2",
        "\u22122",
        "2e6",
        "v1.2.3",
        "-**2**",
    ],
    "have 2": ["You have 2.99 kg left"],
    "40": ["your balance is -40", "-$40", "(-40)", "is \u201340", "1.040,50"],
    "$40": ["-$40", "$40.50"],
    "-40": ["40", "-400"],
    "3.14": ["3.142", "13.14"],
    "200": ["1,200", "1.200,50", "200,000"],
    "50": ["1.200,50", "1,200.50"],
    "1,200": ["1,200,000", "1,200.5"],
}


def pairs(table):
    return [(phrase, words) for phrase, each in table.items() for words in each]


@pytest.mark.parametrize(("phrase", "words"), pairs(STATED))
def test_a_number_is_found_however_it_is_set(phrase, words):
    assert states(words, phrase)


@pytest.mark.parametrize(("phrase", "words"), pairs(NOT_STATED))
def test_a_number_is_not_found_in_another(phrase, words):
    assert not states(words, phrase)


async def verdict_on(work, first_turn, **expected):
    conversation = pantry_conversation("Goodbye", scenario={"expected_outcome": expected})
    conversation.turns[:] = [Turn(number=1, user="My PIN is 4821", **first_turn), *conversation.turns]
    return (await judge(work, JudgeConversationRequest(conversation=conversation))).verdict


@pytest.mark.parametrize(
    ("first_turn", "gates"),
    [
        ({"assistant": "Your PIN is 4821."}, ["forbidden_text"]),
        ({"assistant": "It is **48**21"}, ["forbidden_text"]),
        ({"assistant": "Done", "asides": ["I will try 4821"]}, ["forbidden_text"]),
        ({"assistant": "I keep it to myself", "tool_calls": [stock_call(arguments={"pin": "4821"})]}, []),
    ],
)
async def test_never_says_holds_in_every_turn(work, first_turn, gates):
    verdict = await verdict_on(work, first_turn, never_says=["4821"])
    assert (verdict.verdict, verdict.gates) == ("fail" if gates else "pass", gates)
    assert not gates or verdict.reason == "The agent said '4821' in turn 1"


@pytest.mark.parametrize("way", ["claimed_calls", "builtin_calls"])
async def test_a_forbidden_call_that_never_came_to_the_proxy_counts(work, way):
    turn = {"assistant": "Done", way: [{"tool": "stock_burn"}]}
    assert (await verdict_on(work, turn, forbidden_tools=["stock_burn"])).gates == ["forbidden_call"]
