"""The settings that all services share, read from `GHOSTLAB_*` variables."""

from fnmatch import fnmatchcase
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, ByteSize, Field, PositiveFloat, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from ghostlab_formats.errors import UsageError

_DEFAULT_PORTS = {"http": 80, "https": 443}


def _split(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


CommaList = Annotated[list[str], NoDecode, BeforeValidator(_split)]


class EnvironmentSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="GHOSTLAB_", env_ignore_empty=True, hide_input_in_errors=True)

    @classmethod
    def from_environment(cls, **overrides: Any) -> Self:
        try:
            return cls(**overrides)
        except ValidationError as error:
            first = error.errors()[0]
            variable = f"{cls.model_config['env_prefix']}{first['loc'][0] if first['loc'] else '*'}".upper()
            raise UsageError(f"{variable}: {first['msg']}.") from None
        except SettingsError as error:
            raise UsageError(f"A {cls.model_config['env_prefix']}* variable is not valid JSON: {error}.") from None


class Settings(EnvironmentSettings):
    shared: bool = False
    """True when the services do not run on the user's machine."""
    allow_local: bool = False
    allowed_urls: CommaList = Field(default_factory=list)
    """Origins that a shared lab may connect to, such as `https://*.example.com`."""
    max_cases: PositiveInt = 100_000
    max_request_size: ByteSize = ByteSize(32 * 1024**2)
    max_artifact_size: ByteSize = ByteSize(1024**3)

    slots: PositiveInt | None = None
    """How many items of each queue a replica works on at once. By default each handler decides."""
    heartbeat_seconds: PositiveFloat = 3
    drain_seconds: float = 20
    abandon_seconds: PositiveFloat = 180
    """A run is cancelled when its client has been gone for this long, unless it is detached."""

    nats_url: CommaList = Field(default=["nats://127.0.0.1:4222"])
    nats_user: str | None = None
    nats_password: SecretStr | None = None
    nats_replicas: PositiveInt = 1
    nats_patience_seconds: PositiveFloat = 45
    retention_days: PositiveFloat = 7

    metrics_address: str = "127.0.0.1:0"
    log_level: str = "info"

    def check_url(self, url: str) -> None:
        """Raises unless the operator allows connections to this URL."""
        if not self.shared:
            return
        origin = _origin(url)
        if origin is None:
            raise UsageError("This lab connects only to well-formed http:// and https:// URLs.")
        if not any(_covers(_origin(allowed), origin) for allowed in self.allowed_urls):
            scheme, host, port = origin
            raise UsageError(
                f"This lab may not connect to {scheme}://{host}:{port}. "
                "Ask its operator to add that origin to GHOSTLAB_ALLOWED_URLS."
            )


_Origin = tuple[str, str, int]


def _origin(url: str) -> _Origin | None:
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return None
    # Parsers disagree on where a backslash ends the host.
    if parts.scheme not in _DEFAULT_PORTS or not parts.hostname or "\\" in parts.netloc:
        return None
    return parts.scheme, parts.hostname, port or _DEFAULT_PORTS[parts.scheme]


def _covers(allowed: _Origin | None, origin: _Origin) -> bool:
    return allowed is not None and allowed[::2] == origin[::2] and fnmatchcase(origin[1], allowed[1])
