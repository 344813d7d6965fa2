"""Hidden scorers, their reports, and a benchmark's attempts."""
