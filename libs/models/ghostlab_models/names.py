"""MCP allows names with dots, spaces and 128 characters. Providers and agent CLIs do not."""

import re

from ghostlab_formats.document import fingerprint

_ILLEGAL = re.compile(r"[^A-Za-z0-9_-]")
_DIGEST = 8


def legal_name(name: str, longest: int = 64) -> str:
    """The name itself if it is acceptable, else one that no other name maps to."""
    if 0 < len(name) <= longest and not _ILLEGAL.search(name):
        return name
    return f"{_ILLEGAL.sub('_', name)[: longest - _DIGEST - 1].strip('_')}-{fingerprint(name)[:_DIGEST]}".lstrip("-")
