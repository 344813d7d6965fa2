import pytest

from ghostlab_formats.agents.clis import AGENT_CLIS
from ghostlab_models.scripted import ScriptedEndpoint


@pytest.fixture(params=AGENT_CLIS)
def backend(request):
    return request.param


@pytest.fixture
def scripted(monkeypatch):
    monkeypatch.setenv("GHOSTLAB_MODEL_FIRST_WAIT_SECONDS", "0")
    with ScriptedEndpoint() as running:
        yield running
