"""The events of one run, as they will stand in `events.jsonl`."""

import json
from typing import Any

from ghostlab_formats.conversations.conversation import ConversationEvent


class ConversationLog:
    def __init__(self) -> None:
        self.events: list[ConversationEvent] = []

    def add(self, event_type: str, /, **data: Any) -> None:
        self.events.append(ConversationEvent(type=event_type, data=data))

    def text(self) -> str:
        return "".join(json.dumps(vars(event), ensure_ascii=False) + "\n" for event in self.events)
