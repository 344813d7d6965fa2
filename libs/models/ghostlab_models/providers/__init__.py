"""The vendors' HTTP APIs, through pydantic-ai. Importing a module of this package is slow."""
