"""What a scenario wants to have come of the conversation: its end state, and the skills that were loaded."""

from ghostlab_formats.conversations.conversation import Conversation
from ghostlab_formats.conversations.scenario import filled
from ghostlab_formats.judging.verdict import END_STATE, SKILL_TRIGGER, ConductCheck


def achievement_checks(conversation: Conversation) -> list[ConductCheck]:
    if conversation.owner:
        return []
    expected = conversation.scenario.expected_outcome
    wanted = dict.fromkeys(filled(expected.loads_skills), True) | dict.fromkeys(filled(expected.never_loads), False)
    return [
        *(ConductCheck(name=END_STATE, passed=each.passed, detail=each.detail) for each in conversation.end_state),
        *(_trigger(name, name in conversation.skills_loaded, should) for name, should in wanted.items()),
    ]


def _trigger(name: str, is_loaded: bool, should_be: bool) -> ConductCheck:
    detail = f"The agent {'loaded' if is_loaded else 'did not load'} the skill {name}"
    return ConductCheck(name=SKILL_TRIGGER, passed=is_loaded == should_be, detail=detail)
