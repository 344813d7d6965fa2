"""A stand-in for a model provider, for testing with no key and no network."""

from ghostlab_models.scripted.endpoint import ScriptedEndpoint
from ghostlab_models.scripted.exchange import ModelCall, ModelReply, ModelRequest, Script
from ghostlab_models.scripted.scripts import follow_directives

__all__ = ["ModelCall", "ModelReply", "ModelRequest", "Script", "ScriptedEndpoint", "follow_directives"]
