"""Scenarios, personas and datasets, and the record of a conversation."""
