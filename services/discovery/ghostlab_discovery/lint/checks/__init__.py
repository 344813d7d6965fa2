"""Each module here is a check, and runs if it defines `check_tool(tool)` or `check_server(inventory)`."""
