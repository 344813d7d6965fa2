"""What is under test, and how to reach it."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AliasChoices, BeforeValidator, ConfigDict, Field, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from ghostlab_formats.checks.findings import is_empty
from ghostlab_formats.document import Document, JsonObject, is_none
from ghostlab_formats.publishing.listing import Listing

Revision = Literal["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"]

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def usual_spelling(transport: Any) -> Any:
    letters = re.sub(r"[^a-z]", "", str(transport).lower())
    return "streamable-http" if letters == "streamablehttp" else letters or transport


TransportName = Annotated[
    Literal["stdio", "streamable-http", "http", "sse", "skill", "agent"], BeforeValidator(usual_spelling)
]


class Connection(Document):
    model_config = ConfigDict(extra="allow")

    command: str | list[str] = Field(default="", exclude_if=is_empty, description="A string is not split.")
    args: list[str] = Field(default_factory=list, exclude_if=is_empty)
    env: dict[str, str] = Field(default_factory=dict, exclude_if=is_empty)
    env_file: str = Field(default="", exclude_if=is_empty, validation_alias=AliasChoices("env_file", "envFile"))
    cwd: str = Field(default="", exclude_if=is_empty)
    url: str = Field(default="", exclude_if=is_empty, validation_alias=AliasChoices("url", "serverUrl", "httpUrl"))
    headers: dict[str, str] = Field(default_factory=dict, exclude_if=is_empty)
    path: str = Field(default="", exclude_if=is_empty, description="Of a skill.")
    published: str = Field(
        default="", exclude_if=is_empty, description="A server.json, a .mcpb bundle or its manifest.json."
    )
    entry: str = Field(default="", exclude_if=is_empty, description="Which package or remote of a server.json.")
    inputs: dict[str, str | list[str]] = Field(
        default_factory=dict, exclude_if=is_empty, description="The values that the published file asks for."
    )

    @field_validator("headers")
    @classmethod
    def _check_header_names(cls, headers: dict[str, str]) -> dict[str, str]:
        for name in headers:
            if not _HEADER_NAME.fullmatch(name):
                raise ValueError(f"{name!r} cannot be the name of an HTTP header. Use letters, digits and dashes")
        return headers

    @property
    def argv(self) -> list[str]:
        return [*([self.command] if isinstance(self.command, str) else self.command), *self.args]


class Startup(Document):
    model_config = ConfigDict(extra="allow")

    timeout_seconds: float | None = Field(default=None, gt=0, exclude_if=is_none, description="For the first reply.")
    protocol_version: Revision | None = Field(default=None, exclude_if=is_none, description="The revision to ask for.")


class Target(Document):
    id: str = Field(min_length=1)
    transport: TransportName
    connection: Connection
    capabilities: JsonObject = Field(default_factory=dict)
    startup: Startup = Field(default_factory=Startup)
    listing: SkipJsonSchema[Listing | None] = Field(default=None, exclude_if=is_none)

    @model_validator(mode="after")
    def _check_connection(self) -> Self:
        if self.connection.published:
            return self
        if self.transport == "stdio" and not self.connection.command:
            raise ValueError("a stdio server needs `command`, the program that starts it")
        if self.is_remote and not self.connection.url:
            raise ValueError(f"a server with the transport {self.transport} needs `url`")
        return self

    def starting_within(self, seconds: float | None) -> Self:
        """With this limit for its start in place of its own, if one is given."""
        startup = self.startup.model_copy(update={"timeout_seconds": seconds})
        return self.model_copy(update={"startup": startup}) if seconds else self

    @property
    def is_remote(self) -> bool:
        return self.transport in ("streamable-http", "http", "sse")

    @property
    def is_mcp(self) -> bool:
        return self.is_remote or self.transport == "stdio"
