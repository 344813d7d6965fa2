"""The canonical state of a workspace, and `status.json`, which describes an export of it."""

import posixpath
from collections.abc import Iterable
from typing import Literal

from pydantic import Field, field_validator

from ghostlab_formats.checks.findings import is_empty
from ghostlab_formats.document import Document, fingerprint

STATE_VERSION = "ghostlab-workspace-state-v1"
USUAL_EXCLUDES = (".git", ".venv", "node_modules", "target", "dist", "build", "__pycache__", ".pytest_cache")


class WorkspaceEntry(Document):
    path: str
    kind: Literal["file", "symlink"]
    mode: Literal["0644", "0755", "0777"]
    size: int = 0
    sha256: str = ""
    target: str = Field(default="", exclude_if=is_empty)


class WorkspaceFilters(Document):
    """What of a workspace belongs to its state."""

    excludes: list[str] = Field(default_factory=list, validate_default=True)
    retain: list[str] = Field(default_factory=list)

    @field_validator("excludes")
    @classmethod
    def _are_names(cls, excludes: list[str]) -> list[str]:
        names = {name.rstrip("/") for name in excludes}
        if wrong := [name for name in names if name in ("", ".", "..") or set(name) & set("/*")]:
            raise ValueError(f"{wrong[0]!r} is not the name of a file or a folder, such as coverage")
        return sorted({*USUAL_EXCLUDES, *names})

    @field_validator("retain")
    @classmethod
    def _are_relative_paths(cls, retain: list[str]) -> list[str]:
        paths = set(map(posixpath.normpath, retain))
        if wrong := [path for path in paths if path.split("/")[0] in ("", ".", "..")]:
            raise ValueError(f"{wrong[0]!r} is not a path inside the workspace, such as build or web/dist")
        return sorted(paths)

    def hash_of(self, entries: Iterable[WorkspaceEntry]) -> str:
        files = [vars(entry) for entry in sorted(entries, key=lambda entry: entry.path)]
        return fingerprint(
            {"schema_version": STATE_VERSION, "excludes": self.excludes, "retain": self.retain, "files": files}
        )


class WorkspaceStatus(WorkspaceFilters):
    schema_version: str = STATE_VERSION
    root: str
    file_count: int
    total_bytes: int
    state_sha256: str
    files: list[WorkspaceEntry]
    archive: str
    archive_sha256: str
    archive_bytes: int
    git: bool
