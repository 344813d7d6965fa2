"""Leases sandboxes and runs processes in them."""
