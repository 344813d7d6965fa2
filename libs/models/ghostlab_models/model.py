"""What every backend offers: text, validated documents, and chats with tools."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ghostlab_formats.agents.models import Usage
from ghostlab_formats.document import JsonObject
from ghostlab_models.errors import CutOffError, UnreadableReplyError
from ghostlab_models.replies import SchemaT, read_reply, schema_instructions

DOCUMENT_ATTEMPTS = 3


@dataclass(frozen=True)
class ToolRequest:
    id: str
    name: str
    arguments: JsonObject | None
    """None when what the model wrote is not a JSON object."""
    raw_arguments: str = ""


@dataclass(frozen=True)
class ToolAnswer:
    call: ToolRequest
    text: str
    is_error: bool = False


@dataclass(frozen=True)
class ModelStep:
    text: str
    calls: Sequence[ToolRequest] = ()


class Chat(ABC):
    """One conversation with a model, which remembers what was said."""

    @abstractmethod
    async def say(self, text: str, tools: Sequence[JsonObject] | None = None) -> ModelStep:
        """`tools` replaces those that it had."""

    @abstractmethod
    async def answer(self, results: Sequence[ToolAnswer], tools: Sequence[JsonObject] | None = None) -> ModelStep:
        """Gives the model the results of all the calls of its last step, and its tools if those have changed."""


class Model(ABC):
    """Its methods raise ModelUnavailableError and BudgetExceededError."""

    label: str

    @property
    @abstractmethod
    def usage(self) -> Usage:
        """All that this object has spent, unreadable replies included."""

    @abstractmethod
    def chat(
        self, instructions: str = "", tools: Sequence[JsonObject] = (), *, schema: JsonObject | None = None
    ) -> Chat:
        """`tools` are MCP tool definitions. `schema` constrains the replies where the backend can."""

    async def text(self, prompt: str, instructions: str = "") -> str:
        return (await self.chat(instructions).say(prompt)).text

    async def document(
        self,
        prompt: str,
        schema: type[SchemaT],
        instructions: str = "",
        check: Callable[[SchemaT], object] | None = None,
        *,
        json_schema: JsonObject | None = None,
    ) -> SchemaT:
        """Asks again, saying what was wrong, when the reply does not fit or `check` raises ValueError.

        `json_schema` is what the model is held to, where the case at hand allows less than `schema` does.
        """
        json_schema = json_schema or schema.model_json_schema()
        chat = self.chat(f"{instructions}\n\n{schema_instructions(json_schema)}".lstrip(), schema=json_schema)
        for _ in range(DOCUMENT_ATTEMPTS):
            try:
                document = read_reply((await chat.say(prompt)).text, schema)
                if check:
                    check(document)
            except CutOffError:
                # The chat has not kept that exchange.
                problem, prompt = "it was cut off at the output limit", f"{prompt}\n\nKeep your reply short."
            except ValueError as error:
                problem = str(error)
                prompt = f"That reply cannot be used: {problem}. Send the whole JSON object again, corrected."
            else:
                return document
        raise UnreadableReplyError(
            f"{self.label} gave no usable reply in {DOCUMENT_ATTEMPTS} tries. The last was refused because {problem}."
        )
