import json
import logging

import pytest

from ghostlab_formats.security.secrets import SecretMarkers
from ghostlab_runtime import tracing
from ghostlab_runtime.logs import configure_logs

log = logging.getLogger("ghostlab")


@pytest.fixture(autouse=True)
def own_logger(monkeypatch):
    monkeypatch.setattr(log, "handlers", [])
    level = log.level
    yield
    log.setLevel(level)


def test_a_line_has_the_ids_of_its_work_and_none_of_its_secrets(capsys):
    configure_logs("info")
    secret_markers = SecretMarkers({"TOKEN": "swordfish-1234"}, "0a1b")
    with tracing.scope(service="judge", run_id="r1", case="c1", secret_markers=secret_markers), tracing.span("grade"):
        error = ValueError("swordfish-1234 is wrong")
        log.error("100% failed", extra={"reason": "sent swordfish-1234", "tries": 2}, exc_info=error)
        trace_id = tracing.trace_id()
    line = json.loads(capsys.readouterr().err)
    assert line.pop("timestamp").endswith("Z")
    assert line == {
        "service": "judge",
        "run_id": "r1",
        "case": "c1",
        "trace_id": trace_id,
        "level": "error",
        "event": "100% failed",
        "reason": "sent ${TOKEN}",
        "tries": 2,
        "exception": "ValueError: ${TOKEN} is wrong",
    }


@pytest.mark.parametrize(("level", "logged"), [(None, []), ("warning", ["warning", "error"]), ("ERROR", ["error"])])
def test_only_the_levels_asked_for_are_logged(capsys, level, logged):
    configure_logs(level)
    log.info("a")
    log.warning("b")
    log.error("c")
    assert [json.loads(line)["level"] for line in capsys.readouterr().err.splitlines()] == logged
