"""All that can be told about a skill from its files, with no model."""
