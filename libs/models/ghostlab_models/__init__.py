"""Model providers and agent CLIs behind one interface, metered against the run's budget."""

from ghostlab_models.backends import open_model, sandbox_needed
from ghostlab_models.errors import ModelUnavailableError, UnreadableReplyError
from ghostlab_models.model import Chat, Model, ModelStep, ToolAnswer, ToolRequest
from ghostlab_models.spending import budget_reached, run_usage

__all__ = [
    "Chat",
    "Model",
    "ModelStep",
    "ModelUnavailableError",
    "ToolAnswer",
    "ToolRequest",
    "UnreadableReplyError",
    "budget_reached",
    "open_model",
    "run_usage",
    "sandbox_needed",
]
