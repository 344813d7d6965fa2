"""Has a model write profiles, personas and scenarios, and keeps only what fits the real target."""
