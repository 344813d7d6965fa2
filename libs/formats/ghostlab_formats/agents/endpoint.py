"""Where a role's model is served, as a spec or a runner says it."""

from typing import Literal

from pydantic import Field

from ghostlab_formats.agents.clis import Api
from ghostlab_formats.document import Document, is_none

Wire = Literal["chat", "responses"]


class ModelEndpoint(Document):
    """It beats OPENAI_BASE_URL and the like. An address of its own gets no key but the one that it names."""

    base_url: str | None = Field(default=None, exclude_if=is_none, description="It may hold `${VAR}`.")
    api_key_env: str | None = Field(
        default=None, exclude_if=is_none, pattern=r"^[A-Za-z_]\w*$", description="The variable that holds the key."
    )
    wire: Wire | None = Field(default=None, exclude_if=is_none, description="Chat Completions, or the Responses API.")
    api: Api | None = Field(default=None, exclude_if=is_none, description="A model of the other API does not use it.")
