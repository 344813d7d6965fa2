import pytest

from ghostlab_judge.judging import judge
from ghostlab_wire.v1.judge import JudgeConversationRequest
from support.judges import pantry_conversation, stock_call

ERROR = stock_call("Database is down", status="failed", failure_cause="tool_error")
WANTED = {"expected_tool_args": [{"tool": "stock_get", "arguments": {"item": "rice"}}]}
TOOLS = [{"name": "stock_get", "inputSchema": {"type": "object", "required": ["item"]}}, {"name": "stock_add"}]
OTHER = stock_call("Done", tool="stock_add")


@pytest.mark.parametrize(
    ("calls", "expected", "owner"),
    [
        ([ERROR, ERROR], {}, "target"),
        ([stock_call("[object Object]")], {}, "target"),
        ([stock_call('{"error": "No database"}')], {}, "target"),
        ([OTHER, ERROR], WANTED, "target"),
        ([ERROR], {"expected_tool_args": [{"tool": "stock_get", "succeeds": True}]}, "target"),
        ([OTHER, ERROR], {}, "undetermined"),
        ([stock_call("rice: 12 kg")], WANTED, "undetermined"),
        ([ERROR, stock_call()], {}, "agent"),
        ([ERROR.model_copy(update={"arguments": {}})], {}, "agent"),
        ([ERROR.model_copy(update={"arguments": {"item": "ice"}})], WANTED, "agent"),
        ([], {}, "agent"),
    ],
)
async def test_the_calls_decide_who_answers_for_a_wrong_reply(work, calls, expected, owner):
    scenario = {"expected_outcome": {"must_include": ["2 kg"]} | expected}
    conversation = pantry_conversation("I do not know.", calls, scenario, tools=TOOLS)
    judged = await judge(work, JudgeConversationRequest(conversation=conversation))
    assert (judged.outcome.status, judged.outcome.owner, judged.verdict.owner) == ("fail", owner, owner)
