"""Changing the data in a YAML or JSON file, while its comments and layout stay."""
