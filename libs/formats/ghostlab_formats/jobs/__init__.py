"""A job's spec and its test plan."""
