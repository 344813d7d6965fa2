"""Sound published files, with nothing wrong in them but what a test puts there."""

import json
import zipfile

from ghostlab._internal.inputs.targets import prepared_with_listing, preparing_targets
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.targets.files import load_target
from support.programs import ROOT

ALMANAC = (ROOT / "tests/servers/almanac.py").read_text()
SCHEMA = "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json"


def package(kind="npm", identifier="@example/almanac", **keys):
    usual = {"registryType": kind, "identifier": identifier, "version": "1.0.0", "transport": {"type": "stdio"}}
    return {key: value for key, value in (usual | keys).items() if value is not None}


def server_json(*packages, **keys):
    usual = {"$schema": SCHEMA, "name": "com.example/almanac", "description": "Tells the season.", "version": "1.0.0"}
    return usual | ({} if "remotes" in keys and not packages else {"packages": list(packages) or [package()]}) | keys


def setting(kind="string", **keys):
    return {"type": kind, "title": "A setting", "description": "What it sets.", **keys}


def manifest(*args, env=None, **keys):
    start = {"command": "python3", "args": ["${__dirname}/server/main.py", *args], "env": env or {}}
    return {
        "manifest_version": "0.3",
        "name": "almanac",
        "version": "1.0.0",
        "description": "Tells the season.",
        "author": {"name": "Example"},
        "server": {"type": "python", "entry_point": "server/main.py", "mcp_config": start},
    } | keys


def save(folder, data):
    """A manifest gets its server beside it."""
    (folder / "server").mkdir(exist_ok=True)
    (folder / "server/main.py").write_text(ALMANAC)
    path = folder / ("manifest.json" if "server" in data else "server.json")
    path.write_text(json.dumps(data, indent=2))
    return path


def pack(path, data=None, more=()):
    entries = [("manifest.json", json.dumps(data or manifest())), ("server/main.py", ALMANAC), *more]
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries:
            archive.writestr(name, content)
    return path


def described(path, *inputs, server=None, secrets=None):
    with preparing_targets({"input": list(inputs)}):
        return prepared_with_listing(load_target(path, server), secrets or Secrets({}))


def faults(target):
    return [f"{each.severity} {each.kind} {each.pointer}" for each in target.listing.findings]
