"""MCP Apps: the findings, cases and reports about a server's widgets."""
