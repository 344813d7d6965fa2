"""Agents at work on a task, and the hidden scorers of what they leave."""
