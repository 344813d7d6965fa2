"""The files that the planner writes, each with a Markdown page."""
