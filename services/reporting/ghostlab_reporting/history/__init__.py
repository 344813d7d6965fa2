"""The record of runs over time, in SQLite or PostgreSQL."""
