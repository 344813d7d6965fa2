"""Telling a published file from other target files, and the target that refers to one."""

import tempfile
from pathlib import Path
from typing import Any

from ghostlab_formats.document import slug
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.loose_json import object_at, text_at
from ghostlab_formats.targets.target import Connection, Target

BUNDLE_SUFFIXES = (".mcpb", ".dxt", ".zip")


def is_bundle(path: Path) -> bool:
    return path.suffix.lower() in BUNDLE_SUFFIXES


def is_manifest(data: Any) -> bool:
    """A browser extension has a `manifest_version` too, and no `server`."""
    return bool({"mcp_config", "entry_point"} & set(object_at(data, "server"))) or "dxt_version" in data


def is_server_json(data: Any) -> bool:
    has_its_schema = text_at(data, "$schema").endswith("/server.schema.json")
    return has_its_schema or ("name" in data and any(key in data for key in ("packages", "remotes")))


def published_target(path: Path, server: str | None, *, is_started: bool = True) -> Target:
    """It only names the file, which is read anew at each run."""
    from ghostlab_formats.publishing.bundle import MANIFEST, unpack
    from ghostlab_formats.publishing.published_file import PublishedFile
    from ghostlab_formats.publishing.server_json import chosen_entry

    if is_bundle(path):
        with tempfile.TemporaryDirectory(prefix="ghostlab-") as folder:
            unpack(path, Path(folder), only=MANIFEST)
            file = PublishedFile.read(Path(folder, MANIFEST), path)
    else:
        file = PublishedFile.read(path)
    name, transport = slug(text_at(file.data, "name").rpartition("/")[2], "server"), "stdio"
    if file.bundle or is_manifest(file.data):
        if server not in (None, name):
            raise UsageError(f"{path}: it describes only '{name}', not '{server}'. Leave out --server.")
        server = None
    elif is_started:
        transport = chosen_entry(file, server).transport
    connection = Connection(published=str(path.absolute()), entry=server or "")
    return Target.model_validate({"id": name, "transport": transport, "connection": connection})
