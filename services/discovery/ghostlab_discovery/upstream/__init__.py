"""Checks of how a tool treats the web API behind it. Each is a function of the server alone, so it can be confirmed."""
