"""Finished runs: their folders, their history, and reports on them."""
