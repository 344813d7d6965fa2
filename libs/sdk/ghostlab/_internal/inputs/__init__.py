"""From the user's files and environment to all that services need: agents, models, sandboxes, scorers."""
