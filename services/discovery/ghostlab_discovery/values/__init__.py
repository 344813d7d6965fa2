"""Argument values: made from schemas, learned from the server, varied, broken and shrunk. Nothing here does I/O."""
