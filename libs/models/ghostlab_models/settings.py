"""The operator's settings for model requests."""

from pydantic import Field

from ghostlab_runtime.settings import EnvironmentSettings


class ModelSettings(EnvironmentSettings):
    model_attempts: int = Field(default=7, ge=1)
    """Tries of a request that meets a 429 or a 5xx. By default they span a minute, as rate limits do."""
    model_first_wait_seconds: float = Field(default=1, ge=0)
    """It doubles with each try, unless Retry-After says how long to wait."""
    model_longest_wait_seconds: float = Field(default=120, ge=0)
    """A longer Retry-After ends the request."""
    model_output_tokens: int = Field(default=16_000, ge=16)
    """The most that one reply may have, reasoning included."""
