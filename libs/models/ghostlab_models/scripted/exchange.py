"""What a script is asked and what it answers, whichever API carried them."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal, NamedTuple

from ghostlab_formats.document import JsonObject
from ghostlab_models.replies import SCHEMA_LEAD


class ModelCall(NamedTuple):
    name: str
    """As offered, or the tool's bare name where an agent CLI has put its server's name in front."""
    arguments: JsonObject | str = "{}"
    is_custom: bool = False
    """For a tool of the Responses API that takes free text, such as the one in which Codex's models write code."""

    @property
    def arguments_text(self) -> str:
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


@dataclass(frozen=True)
class ModelReply:
    text: str = ""
    calls: Sequence[ModelCall] = ()
    status: int = 200
    retry_after: float | None = None
    input_tokens: int = 100
    output_tokens: int = 20
    overrides: JsonObject = field(default_factory=dict)
    """Keys of the answer's body, in place of those that a sound endpoint would send."""


class ModelMessage(NamedTuple):
    role: Literal["system", "user", "assistant", "tool"]
    text: str


@dataclass(frozen=True)
class ModelRequest:
    model: str
    messages: list[ModelMessage]
    tools: list[str]
    path: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    body: JsonObject = field(default_factory=dict, repr=False)
    query: str = ""

    @property
    def key(self) -> str:
        return self.headers.get("x-api-key") or self.headers.get("authorization", "").removeprefix("Bearer ")

    @property
    def system(self) -> str:
        return "\n".join(self.texts_of("system"))

    @property
    def prompt(self) -> str:
        """The user's last message."""
        return next(reversed(self.texts_of("user")), "")

    @property
    def text(self) -> str:
        return "\n".join(message.text for message in self.messages)

    @property
    def tool_results(self) -> list[str]:
        """Those since the user's last message."""
        recent = takewhile(lambda message: message.role != "user", reversed(self.messages))
        return [message.text for message in recent if message.role == "tool"][::-1]

    @property
    def schema(self) -> JsonObject | None:
        """Of the document that the lab asked for."""
        _, lead, rest = self.text.partition(SCHEMA_LEAD)
        return json.JSONDecoder().raw_decode(rest)[0] if lead else None

    @property
    def schema_name(self) -> str:
        return str((self.schema or {}).get("title", ""))

    def texts_of(self, role: str) -> list[str]:
        return [message.text for message in self.messages if message.role == role]

    def offered_name(self, name: str) -> str:
        endings = (f"_{name}", f"-{name}", f"/{name}")
        return name if name in self.tools else next((tool for tool in self.tools if tool.endswith(endings)), name)


Script = Callable[[ModelRequest], ModelReply | JsonObject | str]
"""A string is the reply's text, and a dict is sent as JSON text."""
