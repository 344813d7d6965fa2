"""The code that runs inside every sandbox, on whichever `python3` (3.9 or later) is there.

It uses the standard library alone, imports its own modules relatively, and pays for each import at every start.
"""
