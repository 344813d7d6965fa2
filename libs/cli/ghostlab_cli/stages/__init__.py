"""The stages of a job as the terminal shows them. Each has its own command, and `create` runs them in a row."""
