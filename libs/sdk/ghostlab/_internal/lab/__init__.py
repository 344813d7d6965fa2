"""How an operation reaches a lab, and what happens around each run."""
