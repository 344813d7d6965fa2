"""Who plays a role: agent files, runners, models and their prices."""
