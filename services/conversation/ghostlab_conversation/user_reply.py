"""From what the emulated user wrote to the message that the agent gets."""

import re
from typing import NamedTuple

from ghostlab_formats.agents.runner import DONE

LONGEST_MESSAGE = 500
LONGEST_AFTER_WIDGET = 4000

_FENCE = re.compile(r"```(?:[\w-]*(?=\r?\n))?")
_LABEL = re.compile(r"\A(?:USER|User|Next message|Response):\s*")
_MARKER = re.compile(rf"[*`\"'\[<(]*{DONE}[*`\"'\]>)]*[.!]?")


class UserReply(NamedTuple):
    message: str
    """Empty if the user said nothing, or only that it is done."""
    done: bool


def read_user_reply(text: str, limit: int = LONGEST_MESSAGE) -> UserReply:
    unmarked, markers = _MARKER.subn(" ", _FENCE.sub(" ", text))
    message = _LABEL.sub("", " ".join(unmarked.split()))[:limit]
    if markers and not any(character.isalnum() for character in message):
        message = ""
    return UserReply(message, done=markers > 0)
