"""The `--export REMOTE[=NAME]` flags of `exec` and `artifact-run`."""

import posixpath
from collections.abc import Iterable
from pathlib import PurePosixPath

from ghostlab_formats.errors import UsageError
from ghostlab_formats.requests.tasks import Export


def parse_exports(flags: list[str], reserved: Iterable[str]) -> list[Export]:
    exports, taken = [], [PurePosixPath(name) for name in reserved]
    for flag in flags:
        source, _, name = flag.partition("=")
        path = PurePosixPath(name or posixpath.basename(posixpath.normpath(source)))
        if not source or path.is_absolute() or ".." in path.parts or not path.parts:
            raise UsageError(f"--export {flag}: write REMOTE=NAME, with a NAME inside the run's folder.")
        if clash := next((other for other in taken if path.is_relative_to(other) or other.is_relative_to(path)), None):
            raise UsageError(f"--export {flag}: the name {clash} is taken. Choose another with REMOTE=NAME.")
        taken.append(path)
        exports.append(Export(source=source, path=str(path)))
    return exports
