"""Everything that speaks MCP with no model."""
