"""Reading a target from a file of our own, or from an entry of an MCP client's configuration."""

import re
from pathlib import Path
from typing import Any

from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.loose_json import object_at, text_at
from ghostlab_formats.parsing.reader import nearest, parse_document, read_data
from ghostlab_formats.publishing.recognising import is_bundle, is_manifest, is_server_json, published_target
from ghostlab_formats.security.secrets import map_strings
from ghostlab_formats.targets.target import Connection, Target, usual_spelling
from ghostlab_formats.text.wording import some

_EDITOR_FOLDERS = (".vscode", ".cursor", ".claude")


def load_target(path: Path | str, server: str | None = None, *, is_started: bool = True) -> Target:
    """The target in a file, with `${VAR}` left as written. `server` picks one of several.

    A published file need not say how its server starts unless it `is_started` that way.
    """
    if is_bundle(Path(path)):
        return published_target(Path(path), server)
    data = read_data(path)
    if not isinstance(data, dict):
        raise UsageError(f"{path}: the content must be a mapping, with `mcpServers` or `transport` and `connection`.")
    project = _claude_project(data) or _project_folder(Path(path))
    if (servers := _servers_in(data)) is not None:
        if not servers and (elsewhere := list(_servers_by_project(data))):
            raise UsageError(f"{path}: its servers belong to other folders ({some(elsewhere)}). Run this in one.")
        name = _chosen_server(servers, server, path)
        target = _entry_as_target(name, _fill_editor_variables(servers[name], project), f"{path}, server '{name}'")
    elif "connection" in data or "transport" in data:
        target = parse_document(data, Target, path)
        if server not in (None, target.id):
            raise UsageError(f"{path}: it describes only '{target.id}', not '{server}'. Leave out --server.")
    elif is_manifest(data) or is_server_json(data):
        return published_target(Path(path), server, is_started=is_started)
    else:
        near = nearest("mcpServers", data)
        hint = f"Is '{near}' a misspelling?" if near else 'Write {"mcpServers": {"NAME": {"command": "PROGRAM"}}}.'
        raise UsageError(f"{path}: it has no `mcpServers`, `servers` or `connection`. {hint}")
    for key in ("cwd", "env_file", "published"):
        if (value := getattr(target.connection, key)) and not value.startswith(("$", "~")):
            setattr(target.connection, key, str(project / value))
    return target


def server_names(path: Path | str) -> list[str]:
    """The servers that an MCP client's configuration lists. Any other content has none."""
    data = None if is_bundle(Path(path)) else read_data(path)
    servers = _servers_in(data) if isinstance(data, dict) else None
    return list(servers) if isinstance(servers, dict) else []


def _servers_in(data: JsonObject) -> Any:
    """Claude and Cursor say `mcpServers`. VS Code says `servers`, under `mcp` in its settings."""
    if projects := _servers_by_project(data):
        here = _claude_project(data)
        return object_at(data, "mcpServers") | (projects[str(here)] if here else {})
    for section in (data, data.get("mcp")):
        for key in ("mcpServers", "servers", "mcp.servers"):
            if isinstance(section, dict) and key in section:
                return section[key] or {}
    # A Claude plugin's .mcp.json has its servers at the top.
    is_bare = "connection" not in data and all(
        text_at(entry, "command") or text_at(entry, "url") for entry in data.values()
    )
    return data if data and is_bare else None


def _servers_by_project(data: JsonObject) -> dict[str, JsonObject]:
    """`claude mcp add` files a server in ~/.claude.json, under the folder that it was run in."""
    projects = object_at(data, "projects")
    return {str(Path(folder)): own for folder in projects if (own := object_at(projects[folder], "mcpServers"))}


def _claude_project(data: JsonObject) -> Path | None:
    projects = _servers_by_project(data)
    around = (Path.cwd(), *Path.cwd().parents) if projects else ()
    return next((folder for folder in around if str(folder) in projects), None)


def _chosen_server(servers: Any, wanted: str | None, path: Path | str) -> str:
    if not isinstance(servers, dict):
        raise UsageError(f"{path}: the servers must be a mapping of each server's name to its settings.")
    if not servers:
        raise UsageError(f"{path}: it lists no server. Add one.")
    names = ", ".join(servers)
    if wanted is None and len(servers) > 1:
        raise UsageError(f"{path}: it lists several servers ({names}). Choose one with --server NAME.")
    if wanted is not None and wanted not in servers:
        raise UsageError(f"{path}: it has no server '{wanted}'. Give --server one of: {names}.")
    return wanted if wanted is not None else str(next(iter(servers)))


def _entry_as_target(name: str, entry: Any, source: str) -> Target:
    connection = parse_document(entry, Connection, source)
    settings = connection.model_extra or {}
    declared = usual_spelling(settings.get("transport") or settings.get("type"))
    if not connection.url and not connection.command:
        raise UsageError(f"{source}: it has neither `command` nor `url`. Add one.")
    kept = {"url", "headers"} if connection.url else {"command", "args", "env", "env_file", "cwd"}
    transport = ("sse" if declared == "sse" else "streamable-http") if connection.url else "stdio"
    native = {"id": name, "transport": transport, "connection": connection.model_dump(include=kept)}
    return parse_document(native, Target, source)


def _project_folder(path: Path) -> Path:
    folder = path.resolve().parent
    return folder.parent if folder.name in _EDITOR_FOLDERS else folder


def _fill_editor_variables(entry: Any, project: Path) -> Any:
    """Editors' own variables get their values. What VS Code would prompt for comes from the environment."""
    known = {
        **dict.fromkeys(("workspaceFolder", "workspaceRoot", "CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT"), str(project)),
        **dict.fromkeys(("pathSeparator", "/"), "/"),
        "workspaceFolderBasename": project.name,
        "userHome": "${HOME}",
    }

    def value_of(reference: re.Match[str]) -> str:
        if reference[1].startswith("input:"):
            return "${" + re.sub(r"\W", "_", reference[1].removeprefix("input:"), flags=re.ASCII).upper() + "}"
        return known.get(reference[1], reference[0])

    return map_strings(entry, lambda text: re.sub(r"\$\{([^{}]+)\}", value_of, text))
