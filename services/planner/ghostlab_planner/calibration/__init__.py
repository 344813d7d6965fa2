"""Measures a judge on transcripts that were spoilt on purpose."""
