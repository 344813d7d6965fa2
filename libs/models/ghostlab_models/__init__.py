"""Model providers and agent CLIs behind one interface, metered against the run's budget."""

from ghostlab_models.backends import open_model, sandbox_needed
from ghostlab_models.errors import ModelUnavailableError, UnreadableReplyError
from ghostlab_models.ledger import budget_reached, run_usage
from ghostlab_models.model import Chat, Model, Step, ToolRequest, ToolResult

__all__ = [
    "Chat",
    "Model",
    "ModelUnavailableError",
    "Step",
    "ToolRequest",
    "ToolResult",
    "UnreadableReplyError",
    "budget_reached",
    "open_model",
    "run_usage",
    "sandbox_needed",
]
