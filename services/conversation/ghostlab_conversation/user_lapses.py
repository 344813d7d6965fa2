"""Ways in which a model falls out of the user's role. What the agent does next would say nothing of the target."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

from ghostlab_conversation.user_reply import LONGEST_MESSAGE, UserReply
from ghostlab_formats.conversations.conversation import Turn

_SHORTEST_ECHO = 4
_ALIKE = 0.85
# Scripts with no spaces have a word in each character.
_WORD = re.compile(r"[\u2e80-\ua4cf]|[^\W_\u2e80-\ua4cf]+")
_AS_THE_ASSISTANT = re.compile(
    r"\A\W*(?i:assistant)\W*:|\bASSISTANT:"
    r"|(?i:\b(as|I am|I['\u2019]m) an? (AI|(AI |virtual |helpful )+assistant|(AI |large )?language model)"
    r"(?=\s*[,.!]| and\b| designed\b))"
    r"|(?i:\b(how|else) (can I|may I|I can) (help|assist) you\b)"
)


class Lapse(NamedTuple):
    what: str
    """Completes `The emulated user ...`."""
    reminder: str


SILENCE = Lapse("gave an empty reply", "Your reply was empty.")
ECHO = Lapse("echoed the assistant", "You repeated the assistant's words. Write your own.")
WRONG_ROLE = Lapse("spoke as the assistant", "You wrote as the assistant. You are the person who wants its help.")
GOAL_UNSAID = Lapse(
    "left without voicing its goal", "You have not yet asked for what you want. Ask now, in your own words."
)


def lapse_in(reply: UserReply, turns: list[Turn], goal: str) -> Lapse | None:
    if any(_echoes(reply.message, turn.assistant or "") for turn in turns):
        return ECHO
    if _AS_THE_ASSISTANT.search(reply.message):
        return WRONG_ROLE
    return GOAL_UNSAID if reply.done and not _came_up(goal, turns, reply.message) else None


def _echoes(message: str, original: str) -> bool:
    words, theirs = _words(message), _words(original[:LONGEST_MESSAGE])
    return len(words) >= _SHORTEST_ECHO and SequenceMatcher(None, words, theirs, autojunk=False).ratio() >= _ALIKE


def _came_up(goal: str, turns: list[Turn], last_words: str) -> bool:
    """A goal can be put in other words, so any sign of it will do: one of its words, or an agent that set to work."""
    if any(turn.tool_calls or turn.builtin_calls for turn in turns):
        return True
    wanted = _stems(goal)
    return not wanted or not wanted.isdisjoint(_stems(" ".join([*(turn.user for turn in turns), last_words])))


def _stems(text: str) -> set[str]:
    return {word[:4] for word in _words(text) if len(word) >= 4 or not word.isascii()}


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())
