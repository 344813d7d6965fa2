import pytest

from ghostlab_models.scripted import ScriptedEndpoint
from support.targets import listening, server_command


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def endpoint(monkeypatch):
    with ScriptedEndpoint() as endpoint:
        for name, value in endpoint.env.items():
            monkeypatch.setenv(name, value)
        yield endpoint


@pytest.fixture(scope="session")
def crm_url():
    with listening(server_command("crm", "http")) as origin:
        yield f"{origin}/mcp"
