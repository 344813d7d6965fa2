"""The bases of the classes that `make protos` writes: one for each message of an operation, with its documents read."""

from typing import ClassVar, Generic, NamedTuple, TypeVar

from pydantic import ConfigDict, Field

from ghostlab_formats.blob import Blob, Files
from ghostlab_formats.document import Document


class Message(Document):
    """The protobuf message of the same name."""


class Response(Message):
    """These two fields travel beside any response."""

    files: Files = Field(default_factory=dict, exclude=True)
    stored: dict[str, Blob] = Field(default_factory=dict, exclude_if=lambda stored: not stored)
    """By name, the whole JSON of each field that is too large to be sent in full."""


ResponseT = TypeVar("ResponseT", bound=Response)


class Request(Message, Generic[ResponseT]):
    model_config = ConfigDict(extra="forbid")

    operation: ClassVar[str]
    """`planner.build_plan` is the queue that `ghostlab_planner/handlers/build_plan.py` answers."""
    response_type: ClassVar[type[ResponseT]]


class Conclusion(NamedTuple):
    """How a run ended, for subscribers and for the exit code of `ghostlab watch`."""

    verdict: str
    passed: bool
