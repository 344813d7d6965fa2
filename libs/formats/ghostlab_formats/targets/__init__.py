"""What is under test, how to reach it, and what it offers."""
