"""All that can be told about a server from its definitions alone."""

from ghostlab_discovery.lint.checks.references import missing_references
from ghostlab_discovery.lint.contract import build_contract
from ghostlab_discovery.lint.hidden_text import hidden_instruction, invisible_text

__all__ = ["build_contract", "hidden_instruction", "invisible_text", "missing_references"]
