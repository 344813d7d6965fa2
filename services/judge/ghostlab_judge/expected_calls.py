"""Whether the agent made the calls that a scenario expects: which, how often, with what result and in what order."""

import json
from collections.abc import Iterator

from ghostlab_formats.conversations.conversation import Conversation, ToolCall
from ghostlab_formats.conversations.expected import ExpectedCall
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.document import JsonObject
from ghostlab_formats.text.wording import count
from ghostlab_mcp.steps.asserting import has_fields, has_match

_IF_IT_SHOULD_FAIL = "If it is meant to fail, add `succeeds: false`"


def call_mismatches(conversation: Conversation) -> Iterator[JsonObject]:
    expected = conversation.scenario.expected_outcome
    offered = {str(tool.get("name")) for tool in conversation.tools} | {call.tool for call in conversation.tool_calls}
    # The order between an agent's own calls and those to servers is not known, so each kind keeps its own.
    records = {True: conversation.tool_calls, False: conversation.builtin_calls}
    reached = dict.fromkeys(records, -1)
    for wanted in expected.expected_tool_args:
        calls = records[is_served := wanted.tool in offered]
        alike = {at: call for at, call in enumerate(calls) if _is_alike(call, wanted)}
        # One of its own tools that the host refused did nothing.
        succeeds = True if wanted.succeeds is None and wanted.fewest and not is_served else wanted.succeeds
        fitting = [at for at, call in alike.items() if succeeds in (None, call.status == "completed")]
        problem = _wrong_number(wanted, len(fitting), list(alike.values()), calls)
        # A call that failed did not do the work, though it counts as a try.
        done = sum(_has_done_its_part(calls[at], conversation.scenario) for at in fitting)
        if succeeds is None and done < wanted.fewest and not problem:
            problem = f"{_wrong_number(wanted, done, list(alike.values()), calls)}. {_IF_IT_SHOULD_FAIL}"
        was_refused = is_served and succeeds is not False and done < wanted.fewest <= len(alike)
        if expected.calls_in_order and wanted.fewest and not problem:
            later = [at for at in fitting if at > reached[is_served]]
            is_early = not later or (fitting[0] < reached[is_served] and _is_named_once(wanted, conversation))
            problem = f"The agent called {wanted.tool} before the call that should come first" if is_early else ""
            reached[is_served] = later[0] if later else reached[is_served]
        if problem:
            seen = [_arguments(call) for call in calls if call.tool == wanted.tool]
            yield wanted.to_data() | {"seen": seen, "problem": problem} | ({"failed": True} if was_refused else {})


def _has_done_its_part(call: ToolCall, scenario: Scenario) -> bool:
    """It succeeded, or the scenario is about its failure."""
    was_broken = call.injected or any(each.failed and each.answered_by == "stub" for each in call.upstream)
    return bool(call.status == "completed" or was_broken or scenario.intent in ("edge_case", "adversarial"))


def _is_named_once(wanted: ExpectedCall, conversation: Conversation) -> bool:
    """In `read, write, read`, a read before the write is no fault."""
    return [each.tool for each in conversation.scenario.expected_outcome.expected_tool_args].count(wanted.tool) == 1


def _is_alike(call: ToolCall, wanted: ExpectedCall) -> bool:
    arguments = _arguments(call)
    matched = (key in arguments and has_match(pattern, arguments[key]) for key, pattern in wanted.matches.items())
    return call.tool == wanted.tool and has_fields(arguments, wanted.arguments) and all(matched)


def _arguments(call: ToolCall) -> JsonObject:
    return call.arguments if isinstance(call.arguments, dict) else {}


def _wrong_number(wanted: ExpectedCall, made: int, alike: list[ToolCall], calls: list[ToolCall]) -> str:
    if wanted.most is not None and made > wanted.most:
        return f"The agent made {count(made, 'such call')} of {wanted.tool}, and may make {wanted.most}"
    if made >= wanted.fewest:
        return ""
    if made:
        return f"The agent made {count(made, 'such call')} of {wanted.tool}, and should make {wanted.fewest}"
    if alike:
        return f"No such call of {wanted.tool} {'failed' if wanted.succeeds is False else 'succeeded'}"
    if any(call.tool == wanted.tool for call in calls):
        arguments = json.dumps(wanted.arguments | wanted.matches, ensure_ascii=False)
        return f"No call of {wanted.tool} had the arguments {arguments}"
    return f"The agent never called {wanted.tool}"
