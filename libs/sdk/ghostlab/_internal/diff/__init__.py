"""What changed between two contracts, and whether it breaks those who use the server."""
