"""Verdicts and critiques, and the measures of how far they can be trusted."""
