"""The recording proxy: what stands between an agent and a server, and is the record of their tool calls."""

from ghostlab_mcp.proxy.recorder import RecordingProxy

__all__ = ["RecordingProxy"]
