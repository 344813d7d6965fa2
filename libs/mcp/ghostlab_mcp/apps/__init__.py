"""A host for MCP Apps: it shows a tool's widget in a sandboxed browser, watches it and operates it."""
