import os

import pytest

from ghostlab_models.scripted import ScriptedEndpoint
from support.in_process import ghostlab  # noqa: F401
from support.jobs import every_role


@pytest.fixture
def model(ghostlab):  # noqa: F811
    with ScriptedEndpoint(every_role) as endpoint:
        os.environ.update(endpoint.env)
        yield endpoint
