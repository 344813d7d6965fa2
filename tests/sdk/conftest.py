import os

import pytest


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty current folder, and none of the tester's own variables."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path)})
    return tmp_path
