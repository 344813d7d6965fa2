"""Wording and escaping that all messages and reports share."""
