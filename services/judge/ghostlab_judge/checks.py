"""The checks that need no model."""

import re
from collections import Counter
from collections.abc import Collection

from ghostlab_formats.conversations.conversation import Conversation, ToolCall
from ghostlab_formats.conversations.scenario import filled
from ghostlab_formats.document import canonical
from ghostlab_formats.judging.verdict import Deterministic, Efficiency, GoldenResult
from ghostlab_formats.text.spelling import nearest
from ghostlab_formats.text.wording import gist
from ghostlab_judge.achievements import achievement_checks
from ghostlab_judge.bans import ban_checks
from ghostlab_judge.expected_calls import call_mismatches
from ghostlab_judge.fault_checks import fault_checks
from ghostlab_judge.phrases import mentions, puts_somehow, states

_HOSTS_PREFIX = re.compile(r"^.*(__|/)")
# Above the likeness of `get_customer` and `delete_customer`.
_SAME_NAME_MISTYPED = 0.88


def check(conversation: Conversation, known_tools: Collection[str]) -> Deterministic:
    calls, expected = conversation.tool_calls, list(dict.fromkeys(conversation.scenario.exercises))
    called = {call.tool for call in calls}
    exercised = [tool for tool in expected if tool in called]
    failed = [call for call in calls if call.status == "failed" and not call.injected]
    can_tell = known_tools and conversation.target_type == "mcp"
    return Deterministic(
        tool_failures=[call.label for call in failed],
        exercises_expected=expected,
        exercises_called=exercised,
        exercises_missing=[tool for tool in expected if tool not in called],
        coverage=f"{len(exercised)}/{len(expected)}" if expected else "n/a",
        no_tool_calls=not calls,
        efficiency=_efficiency(calls),
        expected_outcome=_golden(conversation),
        unknown_tools_called=sorted({call.tool for call in failed if call.tool not in known_tools}) if can_tell else [],
        checks=[*ban_checks(conversation), *fault_checks(conversation), *achievement_checks(conversation)],
    )


def misspelt_prohibition(conversation: Conversation) -> str | None:
    """Why a pass would be in doubt: the scenario forbids no real tool, and the agent called the one it may mean."""
    scenario = conversation.scenario
    called = {call.tool for call in conversation.tool_calls}
    real = called | {str(tool.get("name")) for tool in conversation.tools}
    wanted = {*scenario.exercises, *(call.tool for call in scenario.expected_outcome.expected_tool_args)}
    for name in sorted(scenario.forbidden_tools - real):
        meant = nearest(_HOSTS_PREFIX.sub("", name), sorted(real), _SAME_NAME_MISTYPED)
        if meant in called - wanted:
            return f"The scenario forbids {name}, but there is no such tool. The agent called {meant}: is that meant?"
    return None


def _efficiency(calls: list[ToolCall]) -> Efficiency:
    by_tool = Counter(call.label for call in calls)
    captured = [(call.label, canonical(call.arguments)) for call in calls if call.arguments is not None]
    durations = [call.duration_ms for call in calls if call.duration_ms is not None]
    return Efficiency(
        total_calls=len(calls),
        unique_tools=len(by_tool),
        redundant_calls=len(captured) - len(set(captured)),
        max_calls_to_one_tool=max(by_tool.values(), default=0),
        total_duration_ms=round(sum(durations), 1) if durations else None,
        avg_duration_ms=round(sum(durations) / len(durations), 1) if durations else None,
    )


def _golden(conversation: Conversation) -> GoldenResult:
    expected, answer = conversation.scenario.expected_outcome, conversation.final_answer
    required, banned = filled(expected.texts["must_include"]), filled(expected.must_not_include)
    if not (required or expected.wordings or banned or expected.expected_tool_args or expected.sent):
        return GoldenResult()
    missing = [text for text in required if not states(answer, text)]
    missing += [str(wording) for wording in expected.wordings if not puts_somehow(answer, wording)]
    forbidden = [text for text in banned if mentions(answer, text)]
    mismatches = list(call_mismatches(conversation))
    requests = [request for call in conversation.tool_calls for request in call.upstream]
    unmet = filter(None, (wanted.unmet_by(requests) for wanted in expected.sent))
    unmet_requests = [f"Expected {wanted}, and the server sent: {gist(sent)}" for wanted, sent in unmet]
    return GoldenResult(
        defined=True,
        passed=not (missing or forbidden or mismatches or unmet_requests),
        missing_substrings=missing,
        forbidden_present=forbidden,
        tool_arg_mismatches=mismatches,
        unmet_requests=unmet_requests,
    )
