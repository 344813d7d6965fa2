"""The gateway's own `GHOSTLAB_*` settings."""

from pathlib import Path

from pydantic import Field, SecretStr

from ghostlab_runtime.settings import CommaList, EnvironmentSettings


class GatewaySettings(EnvironmentSettings):
    gateway_listen: str = "127.0.0.1:50051"
    tokens: CommaList = Field(default_factory=list)
    read_tokens: CommaList = Field(default_factory=list)
    """For subscribers. They list, watch and fetch, but start and stop nothing."""
    tls_cert_file: Path | None = None
    tls_key_file: Path | None = None

    webhook_urls: CommaList = Field(default_factory=list)
    webhook_secret: SecretStr | None = None
    webhook_types: CommaList = Field(default=["run_finished"])
    webhook_retry_seconds: list[float] = Field(default=[1, 5, 15, 60, 300, 900])
