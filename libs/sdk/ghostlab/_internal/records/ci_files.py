"""The files that CI systems read."""

import os
from pathlib import Path

from ghostlab.options import Options
from ghostlab_formats.errors import UsageError
from ghostlab_formats.files import append_line, write_atomically
from ghostlab_wire.v1.reporting import ExportFormat

_OWN_WORDS: dict[ExportFormat, bytes] = {
    "junit": b'<testsuite name="readiness"',
    "sarif": b'"name": "Ghostlab Platform"',
    "summary": b"# Ghostlab: ",
}


class Exports:
    def __init__(self, options: Options) -> None:
        """Removes the last run's reports, or an operation that fails would leave them for CI. No other file goes."""
        self._paths = {name: Path(options[name]) for name in _OWN_WORDS if options.get(name)}
        if len({path.resolve() for path in self._paths.values()}) < len(self._paths):
            raise UsageError("--junit, --sarif and --summary each need a file of their own.")
        for name, path in self._paths.items():
            if path.is_file() and not _is_shared(path) and _OWN_WORDS[name] in path.read_bytes():
                path.resolve().unlink()

    @property
    def names(self) -> list[ExportFormat]:
        return list(self._paths)

    def write(self, texts: dict[ExportFormat, str]) -> None:
        for name, path in self._paths.items():
            (append_line if _is_shared(path) else write_atomically)(path, texts[name])


def _is_shared(path: Path) -> bool:
    """GitHub's file takes the words of all the commands of a step."""
    return str(path) == os.environ.get("GITHUB_STEP_SUMMARY")
