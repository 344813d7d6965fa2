"""Sandboxes in Linux namespaces, on the broker's own machine."""
