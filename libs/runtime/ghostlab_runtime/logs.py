"""JSON logs on stderr, with run, case and trace ids, and with the run's secrets scrubbed."""

import logging
from collections.abc import Mapping
from typing import Any

from ghostlab_formats.errors import UsageError
from ghostlab_formats.security.secrets import map_strings
from ghostlab_runtime import tracing


def configure_logs(level: str | None, *, owns_process: bool = True) -> None:
    """With no level nothing is logged, by us or by libraries: the embedded lab shares the user's terminal."""
    threshold = logging.getLevelNamesMapping().get(level.upper()) if level else logging.CRITICAL
    if threshold is None:
        raise UsageError(f"GHOSTLAB_LOG_LEVEL is {level!r}. Use debug, info, warning or error.")
    if owns_process:  # In a user's program, this would make `logging.basicConfig` do nothing.
        logging.getLogger().addHandler(logging.NullHandler())
    ours = logging.getLogger("ghostlab")
    ours.setLevel(threshold)
    ours.handlers = [_json_lines()] if level else []
    ours.propagate = False


def _json_lines() -> logging.Handler:
    import structlog  # It brings rich and pygments, which a command that logs nothing need not wait for.

    handler = logging.StreamHandler()
    handler.formatter = structlog.stdlib.ProcessorFormatter(
        processors=[
            structlog.stdlib.ExtraAdder(),
            structlog.stdlib.ProcessorFormatter.remove_processors_meta,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,
            _add_scope,
            structlog.processors.JSONRenderer(),
        ]
    )
    return handler


def _add_scope(_logger: object, _method: str, event: Mapping[str, Any]) -> dict[str, Any]:
    scope = tracing.current_scope()
    ids = {"service": scope.service, "run_id": scope.run_id, "case": scope.case, "trace_id": tracing.trace_id()}
    plain = {key: value if isinstance(value, int | float | None) else str(value) for key, value in event.items()}
    scrubbed: dict[str, Any] = map_strings(plain, scope.secret_markers.scrub)
    return {key: value for key, value in ids.items() if value} | scrubbed
