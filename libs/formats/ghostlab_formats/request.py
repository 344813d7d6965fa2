"""Typed requests: the one way in which the client and the services ask a service for work."""

import re
from typing import ClassVar, Generic, Literal, NamedTuple, TypeVar

from pydantic import Field

from ghostlab_formats.document import Document

ServiceName = Literal["discovery", "planner", "conversation", "scorer", "judge", "reporting"]


class Blob(Document):
    """Bytes that are stored on the bus, named by their SHA-256."""

    digest: str
    size: int


Files = dict[str, str | Blob]
"""Content by path, relative to the folder that the client chose for the run."""


class Conclusion(NamedTuple):
    """How a run ended, for subscribers and for the exit code of `ghostlab watch`."""

    verdict: str
    passed: bool


class Reply(Document):
    files: Files = Field(default_factory=dict)
    stored: dict[str, Blob] = Field(default_factory=dict, exclude_if=lambda stored: not stored)
    """By name, the whole JSON of each field that is too large to be sent in full."""

    def conclusion(self) -> Conclusion:
        return Conclusion("completed", passed=True)


ReplyT = TypeVar("ReplyT", bound=Reply)


class Request(Document, Generic[ReplyT]):
    """`class BuildPlan(Request[PlanBuilt])` with `service = "planner"` is answered by `handlers/build_plan.py`."""

    service: ClassVar[ServiceName]

    @classmethod
    def queue(cls) -> str:
        return f"{cls.service}." + re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower()

    @classmethod
    def reply_type(cls) -> type[ReplyT]:
        parametrized = next(base for base in cls.__mro__ if base.__pydantic_generic_metadata__["args"])  # type: ignore[attr-defined]
        reply: type[ReplyT] = parametrized.__pydantic_generic_metadata__["args"][0]  # type: ignore[attr-defined]
        return reply
