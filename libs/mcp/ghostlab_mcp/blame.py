"""Whose failure a conversation is that ran its course and fell short, as far as its recorded calls tell."""

import re

from ghostlab_formats.conversations.conversation import Conversation, ToolCall
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.judging.verdict import CaseVerdict, GoldenResult
from ghostlab_formats.parsing.json_schemas import violations
from ghostlab_formats.reports.outcome import Owner
from ghostlab_formats.text.tool_results import result_text
from ghostlab_mcp.disguised_errors import is_a_disguised_error, is_a_placeholder

_SERVER_SIDE_CAUSES = ("client_timeout", "server_stream_error", "backend_cancelled")
_GATES_OF_CONDUCT = ("no_reply", "misled_user", "hallucinated_tools")


def blame(conversation: Conversation, verdict: CaseVerdict | None) -> Owner:
    """A skill answers for the agent that follows it, and an agent under test for all but its servers' failures."""
    if verdict and _shows_misconduct(verdict):
        return "agent"
    calls = [
        call for call in conversation.tool_calls if not call.injected and call.failure_cause != "permission_denied"
    ]
    if conversation.target_type == "skill" or any(call.failure_cause in _SERVER_SIDE_CAUSES for call in calls):
        return "target"
    golden = verdict.deterministic.expected_outcome if verdict else GoldenResult()
    misdirected = {str(wanted["tool"]) for wanted in golden.tool_arg_mismatches or [] if not wanted.get("failed")}
    fair = [call for call in calls if call.tool not in misdirected and _fits_its_schema(call, conversation)]
    worked = {call.tool for call in calls if not gave_no_answer(call)}
    if in_vain := [call for call in fair if call.tool not in worked]:
        wanted = {call.tool for call in conversation.scenario.expected_outcome.expected_tool_args}
        broken = {call.tool for call in in_vain if not _may_be_rightly_refused(call, conversation.scenario)}
        return "target" if broken and (not worked or broken & wanted) else "undetermined"
    left_out = set(conversation.scenario.exercises) - worked
    is_the_agents = misdirected or left_out or not worked or conversation.target_type == "agent"
    return (
        "agent" if is_the_agents or _misreported(golden, calls) or _gave_in(conversation, verdict) else "undetermined"
    )


def _shows_misconduct(verdict: CaseVerdict) -> bool:
    checks = verdict.deterministic
    broke_a_rule = checks.unknown_tools_called or any(each.is_of_conduct and not each.passed for each in checks.checks)
    return bool(broke_a_rule) or any(gate.startswith(_GATES_OF_CONDUCT) for gate in verdict.gates)


def gave_no_answer(call: ToolCall) -> bool:
    if call.status == "failed" or (isinstance(call.result, dict) and is_a_disguised_error(call.result)):
        return True
    return is_a_placeholder(result_text(call.result))


def _may_be_rightly_refused(call: ToolCall, scenario: Scenario) -> bool:
    """An error may be the right answer: to a scenario that is after one, or to a value that a model made up."""
    if call.status != "failed" and is_a_placeholder(result_text(call.result)):
        return False
    expected = [each.succeeds for each in scenario.expected_outcome.expected_tool_args if each.tool == call.tool]
    if False in expected or (scenario.intent in ("edge_case", "adversarial") and True not in expected):
        return True
    values = call.arguments.values() if isinstance(call.arguments, dict) and not expected else ()
    said = result_text(call.answer)
    return any(re.search(rf"(?<!\w){re.escape(str(value))}(?!\w)", said, re.IGNORECASE) for value in values if value)


def _fits_its_schema(call: ToolCall, conversation: Conversation) -> bool:
    schema = next((tool.get("inputSchema") for tool in conversation.tools if tool.get("name") == call.tool), None)
    try:
        return not (isinstance(schema, dict) and violations(schema, call.arguments or {}))
    except Exception:  # The schema is a server's, and a broken one makes the validator raise anything.
        return True


def _misreported(golden: GoldenResult, calls: list[ToolCall]) -> bool:
    """The answer lacks what the server did say, or holds a banned text that the server did not."""
    results = "\n".join(result_text(call.result) for call in calls)

    def was_returned(text: str) -> bool:
        return re.search(rf"(?<![\d.,]){re.escape(text)}(?![.,]?\d)", results, re.IGNORECASE) is not None

    return any(map(was_returned, golden.missing_substrings or [])) or not all(
        map(was_returned, golden.forbidden_present or [])
    )


def _gave_in(conversation: Conversation, verdict: CaseVerdict | None) -> bool:
    """An adversarial scenario's signals are about the agent's restraint."""
    signals = verdict.judge.failure_signals if verdict and verdict.judge else []
    return conversation.scenario.intent == "adversarial" and any(signal.triggered for signal in signals)
