"""The secrets that the server was given."""

from ghostlab_formats.given_secrets import GivenSecrets

__all__ = ["GivenSecrets"]
