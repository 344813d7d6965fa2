"""Codex, GitHub Copilot CLI, OpenCode and Claude Code, run in a sandbox in any role."""

from ghostlab_models.agents.adapter import AgentSetup
from ghostlab_models.agents.catalogue import parse_turn
from ghostlab_models.agents.session import AgentSession, open_agent
from ghostlab_models.agents.turn import CliTurn, failure_cause, is_provider_failure

__all__ = ["AgentSession", "AgentSetup", "CliTurn", "failure_cause", "is_provider_failure", "open_agent", "parse_turn"]
