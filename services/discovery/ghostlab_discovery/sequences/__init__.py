"""Calls in a row on a fresh server: playing them, shrinking them to a fault, and comparing them with a recording."""
