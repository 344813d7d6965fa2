"""Runs hidden scorers, and computes totals outside their sandboxes."""
