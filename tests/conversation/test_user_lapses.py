import pytest

from support.conversations import hold, saying, scenario
from support.judges import in_turn

USER = {"kind": "builtin", "model": "openai:user"}
OFFER = "I can look into the pantry for you. Which item do you mean?"
DONE = "REHEARSAL_DONE"


@pytest.mark.parametrize(
    ("lapse", "words"),
    [
        (OFFER, "echoed the assistant"),
        ("I am an AI assistant, and I have no pantry.", "spoke as the assistant"),
        ("ASSISTANT: You have plenty.", "spoke as the assistant"),
        (DONE, "without voicing its goal"),
    ],
)
async def test_a_user_out_of_its_role_is_asked_again_and_then_answers_for_it(work, endpoint, lapse, words):
    agent, story = saying(OFFER, "Two kilos."), scenario("Hello", goal="Learn how much rice is left")
    endpoint.script = in_turn(lapse, "¿Cuánto arroz queda?" if lapse == DONE else "I am an AI researcher. Rice.", DONE)
    mended = await hold(work, agent, story, user=USER)
    assert (mended.status, len(mended.turns)) == ("completed", 2)
    assert all(story["goal"] in request.prompt.splitlines()[-2] for request in endpoint.requests)

    endpoint.script = in_turn(lapse)
    broken = await hold(work, agent, story, user=USER)
    assert (broken.owner, words in broken.detail, len(broken.turns)) == ("emulated_user", True, 1)
