"""Turns a contract into a plan, and a plan into work."""
