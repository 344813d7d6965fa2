"""The files that discovery writes, each with a Markdown page."""
