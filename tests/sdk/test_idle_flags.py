import pytest

from ghostlab._internal.inputs.models import warn_of_idle_flags
from ghostlab_formats.agents.models import ModelChoice


@pytest.mark.parametrize(
    ("backend", "idle"), [("codex", []), ("openai", ["--llm-backend", "--codex-bin", "--sandbox"])]
)
def test_a_flag_that_the_model_does_not_use_is_named(recwarn, backend, idle):
    warn_of_idle_flags(ModelChoice(backend=backend, model="m"), "codex", "/opt/codex", "local")
    assert [str(warning.message).split()[0] for warning in recwarn] == idle
