"""What needs an MCP server and no model: checking it, its widgets, and calls that are pinned or replayed."""
