"""What is wrong with a bundle's manifest, by the format of `mcpb` 2.1.2 and by the files around it."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import Field

from ghostlab_formats.checks.finding_kinds.publishing import INVALID_MANIFEST, SETTING_HAS_NO_DEFAULT
from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.document import canonical
from ghostlab_formats.parsing.loose_json import list_at, object_at, text_at
from ghostlab_formats.publishing.published_file import PublishedFile, Shape, matching
from ghostlab_formats.text.spelling import KeyPath, key_text, nearest
from ghostlab_formats.text.wording import some

VARIABLE = re.compile(r"\$\{([^{}]+)\}")
HOME_FOLDERS = {"HOME": "", "DESKTOP": "Desktop", "DOCUMENTS": "Documents", "DOWNLOADS": "Downloads"}

_VERSIONS = ("0.1", "0.2", "0.3", "0.4")
_SINCE = {"privacy_policies": "0.2", "icons": "0.3", "localization": "0.3", "_meta": "0.3", "uv": "0.4"}
_Url = Annotated[str, matching(r"[A-Za-z][\w+.-]*:.+", "write it as a whole address, such as https://example.com")]


class _Author(Shape):
    name: str
    email: Annotated[str, matching(r"[^@\s]+@[^@\s]+\.[^@\s]+", "write an e-mail address, or leave it out")] = ""
    url: _Url = ""


class _Repository(Shape):
    type: str
    url: _Url


class _Override(Shape):
    command: str = ""
    args: list[str] = Field(default_factory=list)
    env: dict[str, str] = Field(default_factory=dict)


class _Start(_Override):
    command: str
    platform_overrides: dict[str, _Override] = Field(default_factory=dict)


class _Server(Shape):
    type: Literal["python", "node", "binary", "uv"]
    entry_point: str
    mcp_config: _Start | None = None


class _Compatibility(Shape):
    claude_desktop: str = ""
    platforms: list[Literal["darwin", "win32", "linux"]] = Field(default_factory=list)
    runtimes: dict[str, str] = Field(default_factory=dict)


class _Tool(Shape):
    name: str
    description: str = ""


class _Prompt(_Tool):
    arguments: list[str] = Field(default_factory=list)
    text: str


class _Setting(Shape):
    type: Literal["string", "number", "boolean", "directory", "file"]
    title: str
    description: str
    required: bool = False
    default: str | float | bool | list[str] = ""
    multiple: bool = False
    sensitive: bool = False
    min: float = 0
    max: float = 0


class _Icon(Shape):
    src: str
    size: Annotated[str, matching(r"\d+x\d+", "write it as WIDTHxHEIGHT, such as 16x16")]
    theme: str = ""


class _Localization(Shape):
    resources: Annotated[str, matching(r"(?i).*\$\{locale\}.*", "it must hold ${locale}")]
    default_locale: str


class _Manifest(Shape):
    schema_: str = Field(default="", alias="$schema")
    manifest_version: str = ""
    dxt_version: str = ""
    name: str
    display_name: str = ""
    version: str
    description: str
    long_description: str = ""
    author: _Author
    repository: _Repository | None = None
    homepage: _Url = ""
    documentation: _Url = ""
    support: _Url = ""
    icon: str = ""
    icons: list[_Icon] = Field(default_factory=list)
    screenshots: list[str] = Field(default_factory=list)
    localization: _Localization | None = None
    server: _Server
    tools: list[_Tool] = Field(default_factory=list)
    tools_generated: bool = False
    prompts: list[_Prompt] = Field(default_factory=list)
    prompts_generated: bool = False
    keywords: list[str] = Field(default_factory=list)
    license: str = ""
    privacy_policies: list[_Url] = Field(default_factory=list)
    compatibility: _Compatibility | None = None
    user_config: dict[str, _Setting] = Field(default_factory=dict)
    meta: dict[str, dict[str, Any]] = Field(default_factory=dict, alias="_meta")


def manifest_findings(file: PublishedFile) -> list[Finding]:
    """Hosts let unknown keys pass in a bundle that is packed already, and a later format may have them."""
    is_refused = not file.bundle and _version_of(file) in _VERSIONS
    refusal = "`mcpb pack` refuses keys that it does not know."
    return [
        *file.syntax_findings(INVALID_MANIFEST),
        *file.shape_findings(INVALID_MANIFEST, _Manifest, file.data, refusal, "error" if is_refused else "warning"),
        *_version(file),
        *_variables(file),
        *_icon(file),
        *_missing_files(file),
    ]


def _version_of(file: PublishedFile) -> Any:
    return file.data.get("manifest_version", file.data.get("dxt_version"))


def _version(file: PublishedFile) -> Iterator[Finding]:
    version, server = _version_of(file), object_at(file.data, "server")
    keys = ("manifest_version",)
    if version is None:
        yield file.finding(INVALID_MANIFEST, keys, "'manifest_version' is missing.", fix='Set it to "0.3".')
    elif isinstance(version, str) and version not in _VERSIONS:
        message = f"'manifest_version' is none of {', '.join(_VERSIONS)}. It is the format's version, not the server's."
        yield file.finding(INVALID_MANIFEST, keys, message, severity="warning" if version[:2] == "0." else "error")
    elif isinstance(version, str):
        used = {*file.data, *(["uv"] if server.get("type") == "uv" else [])}
        if newer := [name for name, since in _SINCE.items() if name in used and version < since]:
            message, fix = f"Version {version} of the format has no {some(newer)}.", f'Set it to "{_SINCE[newer[-1]]}".'
            yield file.finding(INVALID_MANIFEST, keys, message, fix=fix)
    if server and "mcp_config" not in server:
        # The format lets a `uv` server leave it out, and the tool that packs bundles does not.
        severity = "warning" if server.get("type") == "uv" else "error"
        message = "'server.mcp_config' is missing, so `mcpb pack` refuses the manifest."
        fix = "Add it, with the `command` and `args` that start the server."
        yield file.finding(INVALID_MANIFEST, ("server", "mcp_config"), message, severity=severity, fix=fix)


def _variables(file: PublishedFile) -> Iterator[Finding]:
    settings, keys = object_at(file.data, "user_config"), ("server", "mcp_config")
    for name in dict.fromkeys(VARIABLE.findall(canonical(object_at(object_at(file.data, "server"), "mcp_config")))):
        key = name.removeprefix("user_config.")
        setting = object_at(settings, key)
        if key == name and name not in ("__dirname", "/", "pathSeparator", *HOME_FOLDERS):
            message = f"Hosts do not fill in ${{{name}}}, so the server gets it as written."
            fix = "Use ${__dirname}, ${HOME}, or a setting of `user_config`."
            yield file.finding(INVALID_MANIFEST, keys, message, severity="warning", fix=fix, referenced=name)
        elif key != name and key not in settings:
            near = nearest(key, settings)
            fix = f"Did you mean '{near}'?" if near else f"Declare '{key}' under `user_config`."
            message = f"${{{name}}} names no setting, so the server gets it as written."
            yield file.finding(INVALID_MANIFEST, keys, message, fix=fix, referenced=name)
        elif key != name and not setting.get("required") and "default" not in setting:
            message = f"If users leave '{key}' out, the server gets the text ${{{name}}}."
            yield file.finding(SETTING_HAS_NO_DEFAULT, ("user_config", key), message)


def _icon(file: PublishedFile) -> Iterator[Finding]:
    icon = text_at(file.data, "icon")
    if not icon or re.match(r"https?://", icon):
        return
    with suppress(OSError, ValueError):
        if not icon.startswith("/") and (path := file.path.parent / icon).is_file():
            with path.open("rb") as image:
                if image.read(4) == b"\x89PNG":
                    return
    message, severity = f"'icon' names {icon}, and there is no PNG file there.", "warning" if file.bundle else "error"
    fix = "Give the path of a PNG file from the manifest's folder, such as icon.png. `mcpb pack` takes no other."
    yield file.finding(INVALID_MANIFEST, ("icon",), message, severity=severity, fix=fix)


def _missing_files(file: PublishedFile) -> Iterator[Finding]:
    """A folder may get its files only as it is packed, and a server may start without its entry point."""
    server = object_at(file.data, "server")
    named: dict[KeyPath, Any] = {
        ("server", "entry_point"): server.get("entry_point"),
        **{("icons", at, "src"): text_at(icon, "src") for at, icon in enumerate(list_at(file.data, "icons"))},
        **{("screenshots", at): path for at, path in enumerate(list_at(file.data, "screenshots"))},
    }
    if server.get("type") == "uv":
        named["server", "type"] = "pyproject.toml"
    for keys, path in named.items():
        if isinstance(path, str) and path and not re.match(r"\w+://", path) and not is_there(file, path):
            message = (
                f"'{key_text(keys)}' calls for {path}, which is not in the {'bundle' if file.bundle else 'folder'}."
            )
            fix = "Correct the path, or add the file. See that .mcpbignore does not leave it out."
            yield file.finding(INVALID_MANIFEST, keys, message, severity="warning", fix=fix)


def is_there(file: PublishedFile, path: str) -> bool:
    """Hosts add `.exe` on Windows, and Node adds `.js`."""
    place = file.path.parent / path.removeprefix("${__dirname}/")
    return any(os.path.exists(f"{place}{suffix}") for suffix in ("", ".exe", ".js"))  # noqa: PTH110
