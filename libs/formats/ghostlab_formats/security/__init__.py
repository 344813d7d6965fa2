"""Sandboxes, approvals and secrets."""
