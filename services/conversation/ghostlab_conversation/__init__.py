"""Runs an agent: turn by turn with an emulated user, or once on a task."""
