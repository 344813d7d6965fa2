"""Deterministic checks, model verdicts and critiques."""
