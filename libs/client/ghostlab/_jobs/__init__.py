"""Specs and job folders on the client's machine: finding them, reading them, and running their `setup`."""
