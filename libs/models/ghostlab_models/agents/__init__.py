"""Codex, GitHub Copilot CLI, OpenCode and Claude Code, run in a sandbox in any role."""

from ghostlab_models.agents.adapter import Briefing
from ghostlab_models.agents.catalogue import parse_turn
from ghostlab_models.agents.session import AgentSession, open_agent
from ghostlab_models.agents.turn import Turn, failure_cause, is_provider_failure

__all__ = ["AgentSession", "Briefing", "Turn", "failure_cause", "is_provider_failure", "open_agent", "parse_turn"]
