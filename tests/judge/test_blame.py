import pytest

from ghostlab_formats.reports.outcome import CaseRef
from ghostlab_judge.judging import judge
from ghostlab_mcp.blame import blame
from ghostlab_reporting.conversation_rows import conversation_row
from ghostlab_wire.v1.judge import JudgeConversationRequest
from ghostlab_wire.v1.reporting import RecordConversationRequest
from support.judges import pantry_conversation, stock_call

ERROR = stock_call("Database is down", status="failed", failure_cause="tool_error")
WANTED = {"expected_tool_args": [{"tool": "stock_get", "arguments": {"item": "rice"}}]}
TOOLS = [{"name": "stock_get", "inputSchema": {"type": "object", "required": ["item"]}}, {"name": "stock_add"}]
OTHER = stock_call("Done", tool="stock_add")
REFUSAL = stock_call("No such item: Rice", status="failed", failure_cause="tool_error")
MUST_FAIL = {"expected_tool_args": [{"tool": "stock_get", "succeeds": False}]}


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
        ([REFUSAL], {}, "undetermined"),
        ([REFUSAL], WANTED, "target"),
        ([REFUSAL, ERROR], {}, "target"),
        ([ERROR], MUST_FAIL, "undetermined"),
        ([stock_call("rice: [object Object]")], {}, "target"),
        ([stock_call("rice: 2 kg. A label once read [object Object]. " + "Keep it dry. " * 20)], {}, "agent"),
    ],
)
async def test_the_calls_decide_who_answers_for_a_wrong_reply(work, calls, expected, owner):
    scenario = {"expected_outcome": {"must_include": ["2 kg"]} | expected}
    conversation = pantry_conversation("I do not know.", calls, scenario, tools=TOOLS)
    judged = await judge(work, JudgeConversationRequest(conversation=conversation))
    assert (judged.outcome.status, judged.outcome.owner, judged.verdict.owner) == ("fail", owner, owner)


@pytest.mark.parametrize(("call", "owner"), [(ERROR, "undetermined"), (stock_call("[object Object]"), "target")])
def test_an_error_may_be_what_an_edge_case_is_after(call, owner):
    assert blame(pantry_conversation(calls=[call], scenario={"intent": "edge_case"}), None) == owner


def test_a_placeholder_is_a_failed_call():
    conversation = pantry_conversation(calls=[stock_call("[object Object]"), stock_call()])
    request = RecordConversationRequest(ref=CaseRef(case="rice", suite="semantic"), conversation=conversation)
    assert [call.failed for call in conversation_row(request).calls] == [True, False]
