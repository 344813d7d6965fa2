"""The events of one run, as they will stand in `events.jsonl`."""

import json
from typing import Any

from ghostlab_formats.conversation import Event


class EventLog:
    def __init__(self) -> None:
        self.events: list[Event] = []

    def add(self, event_type: str, /, **data: Any) -> None:
        self.events.append(Event(type=event_type, data=data))

    def text(self) -> str:
        return "".join(json.dumps(vars(event), ensure_ascii=False) + "\n" for event in self.events)
