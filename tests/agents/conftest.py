import pytest

from ghostlab_models.scripted import ScriptedEndpoint


@pytest.fixture(params=["codex", "copilot", "opencode", "claude"])
def backend(request):
    return request.param


@pytest.fixture
def scripted(monkeypatch):
    monkeypatch.setenv("GHOSTLAB_MODEL_FIRST_WAIT_SECONDS", "0")
    with ScriptedEndpoint() as running:
        yield running
