"""The requests that services answer, and their replies."""
