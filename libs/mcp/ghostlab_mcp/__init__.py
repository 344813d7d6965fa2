"""The probing MCP client and the recording proxy."""
