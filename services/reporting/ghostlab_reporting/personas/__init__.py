"""Persona reporting: from a job's trials to aggregation.json and its page."""
