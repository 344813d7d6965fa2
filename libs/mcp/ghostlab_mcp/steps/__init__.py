"""Steps with assertions, as `sequence` cases and the end state of a scenario share them."""
