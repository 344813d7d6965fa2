"""A stand-in for a model provider, for testing with no key and no network."""

from ghostlab_models.scripted.endpoint import ScriptedEndpoint
from ghostlab_models.scripted.exchange import Call, ModelRequest, Reply, Script
from ghostlab_models.scripted.scripts import follow_directives

__all__ = ["Call", "ModelRequest", "Reply", "Script", "ScriptedEndpoint", "follow_directives"]
