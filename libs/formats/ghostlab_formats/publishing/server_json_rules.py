"""What the MCP registry would refuse in a `server.json`, by its schema of 2025-12-11 and its validators."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from ghostlab_formats.checks.finding_kinds.publishing import INVALID_SERVER_JSON, OWNERSHIP_NOT_SHOWN, VERSION_DIFFERS
from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.document import JsonObject, utf8
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.loose_json import as_object, list_at, object_at, text_at
from ghostlab_formats.parsing.reader import read_data, read_text
from ghostlab_formats.publishing.published_file import PublishedFile, Shape, matching
from ghostlab_formats.text.spelling import KeyPath, key_text
from ghostlab_formats.text.wording import some

SCHEMA_DATE = "2025-12-11"
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")

_SCHEMA = f"https://static.modelcontextprotocol.io/schemas/{SCHEMA_DATE}/server.schema.json"
_OWN_META = "io.modelcontextprotocol.registry/publisher-provided"
_LARGEST_RECORD, _LARGEST_PART = 128 * 1024, 4096
_RANGE = re.compile(r"\s*(?:[\^~<>=].*|.* - .*|.*\|\|.*|(?:v?\d+\.){0,2}[xX*](?:\.(?:\d+|[xX*])){0,2}|latest)\s*")
_RELEASE = re.compile(
    r"https://(www\.)?(github\.com/[^/]+/[^/]+/releases/download/[^/]+/[^/]+"
    r"|gitlab\.com/.+/-/(releases/[^/]+/downloads/[^/]+|package_files/\d+/download))"
)
_REPOSITORIES = {"github": r"github\.com(/[\w.-]+){2}", "gitlab": r"gitlab\.com(/[\w.-]+){2,}"}
_PUBLIC_INDEXES = {"npm": "npmjs", "pypi": "pypi", "nuget": "nuget"}


def _exact(version: str) -> str:
    if _RANGE.fullmatch(version):
        raise ValueError("give one exact version, such as 1.0.2, and no range or 'latest'")
    return version


_Version = Annotated[str, Field(max_length=255), AfterValidator(_exact)]
_NOT_BLANK = matching(r".*\S.*", "it must not be blank")
_Line = Annotated[str, Field(max_length=100), _NOT_BLANK]
_Https = Annotated[str, matching(r"https://\S+", "write it as an address that starts with https://")]
_Name = Annotated[
    str,
    Field(max_length=200),
    matching(
        r"[a-zA-Z0-9][a-zA-Z0-9.-]*[a-zA-Z0-9]/[a-zA-Z0-9][a-zA-Z0-9._-]*[a-zA-Z0-9]",
        "write it as a reversed domain, one slash and a name, such as io.github.you/weather",
    ),
]


class _Part(Shape):
    model_config = ConfigDict(alias_generator=to_camel)


class _Input(_Part):
    description: str = ""
    format: Literal["string", "number", "boolean", "filepath"] = "string"
    is_required: bool = False
    is_secret: bool = False
    value: str = ""
    default: str = ""
    placeholder: str = ""
    choices: list[str] = Field(default_factory=list)


class _Variable(_Input):
    name: str
    variables: dict[str, _Input] = Field(default_factory=dict)


class _Argument(_Variable):
    type: Literal["positional", "named"]
    name: str = ""
    value_hint: str = ""
    is_repeated: bool = False

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.type == "positional":
            if not {"value", "value_hint"} & self.model_fields_set:
                raise ValueError("a positional argument needs `value` or `valueHint`")
        elif not re.fullmatch(r"[^ <>$]+", self.name):
            raise ValueError("`name` must be the flag alone, such as --port. What follows it goes in `value`")
        elif self.value.startswith(self.name) or self.default.startswith(self.name):
            raise ValueError("its value must not repeat the flag")
        return self


class _Transport(_Part):
    type: Literal["stdio", "streamable-http", "sse"]
    url: Annotated[str, matching(r"(https?://|\{)\S+", "write it as an address that starts with https://")] = ""
    headers: list[_Variable] = Field(default_factory=list)
    variables: dict[str, _Input] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _has_a_url_unless_stdio(self) -> Self:
        if bool(self.url) == (self.type == "stdio"):
            raise ValueError(f"the type {self.type} {'takes no' if self.url else 'needs a'} `url`")
        return self


class _Remote(_Transport):
    type: Literal["streamable-http", "sse"]


class _Package(_Part):
    registry_type: str
    registry_base_url: str = ""
    identifier: Annotated[str, matching(r"\S+", "it must be the package's name, with no space")]
    version: _Version = ""
    file_sha256: Annotated[str, matching(r"[a-f0-9]{64}", "it must be 64 lower-case hex digits")] = ""
    runtime_hint: str = ""
    transport: _Transport
    runtime_arguments: list[_Argument] = Field(default_factory=list)
    package_arguments: list[_Argument] = Field(default_factory=list)
    environment_variables: list[_Variable] = Field(default_factory=list)


class _Repository(_Part):
    url: str = ""
    source: str = ""
    id: str = ""
    subfolder: Annotated[
        str, matching(r"|(?!(.*/)?\.\.?(/|$))[\w.-]+(/[\w.-]+)*", "write a plain relative path, such as src/server")
    ] = ""

    @model_validator(mode="after")
    def _is_at_its_source(self) -> Self:
        if bool(self.url) != bool(self.source):
            raise ValueError("it needs both `url` and `source`, such as github")
        if (form := _REPOSITORIES.get(self.source)) and not re.fullmatch(rf"https?://(www\.)?{form}/?", self.url):
            raise ValueError(f"`url` must be https://{self.source}.com/OWNER/NAME. A folder goes in `subfolder`")
        return self


class _Icon(_Part):
    src: Annotated[_Https, Field(max_length=255)]
    mime_type: Literal["image/png", "image/jpeg", "image/jpg", "image/svg+xml", "image/webp"] = "image/png"
    sizes: list[Annotated[str, matching(r"\d+x\d+|any", "write it as 48x48, or any")]] = Field(default_factory=list)
    theme: Literal["light", "dark"] = "light"


class _Server(_Part):
    schema_: str = Field(default="", alias="$schema")
    name: _Name
    title: _Line = ""
    description: _Line
    version: Annotated[_Version, _NOT_BLANK]
    website_url: _Https = ""
    repository: _Repository | None = None
    icons: list[_Icon] = Field(default_factory=list)
    packages: list[_Package] = Field(default_factory=list)
    remotes: list[_Remote] = Field(default_factory=list)
    meta: dict[str, Any] = Field(default_factory=dict, alias="_meta")


def in_todays_form(value: Any, are_names: bool = False) -> Any:
    """With camelCase for the snake_case of the first schema, and without the nulls, which the registry skips."""
    if isinstance(value, list):
        return list(map(in_todays_form, value))
    if not isinstance(value, dict):
        return value
    return {
        key if are_names or not _is_old(key) else to_camel(key): (
            part if key == "_meta" else in_todays_form(part, key == "variables")
        )
        for key, part in value.items()
        if part is not None
    }


def is_public_index(package: JsonObject) -> bool:
    url, label = text_at(package, "registryBaseUrl"), _PUBLIC_INDEXES.get(text_at(package, "registryType"))
    return not (url and label) or bool(re.match(rf"https://((registry|api)\.)?{label}\.org(/|$)", url))


def server_json_findings(file: PublishedFile) -> list[Finding]:
    data = in_todays_form(file.data)
    findings = [
        *file.syntax_findings(INVALID_SERVER_JSON),
        *_schema(file),
        *file.shape_findings(INVALID_SERVER_JSON, _Server, data, "The registry drops it.", "warning"),
        *_sizes(file, data),
    ]
    for at, package in enumerate(map(as_object, list_at(data, "packages"))):
        for key, problem in _package_problems(package):
            keys: KeyPath = ("packages", at, key)
            findings.append(file.finding(INVALID_SERVER_JSON, keys, f"'{key_text(keys)}' {problem}."))
        with suppress(UsageError):  # The package's own files are not the subject here.
            findings += _against_the_package(file, package, ("packages", at))
    for at, remote in enumerate(map(as_object, list_at(data, "remotes"))):
        if problem := _remote_problem(remote):
            findings.append(
                file.finding(INVALID_SERVER_JSON, ("remotes", at, "url"), f"'remotes[{at}].url' {problem}.")
            )
    return findings


def _is_old(key: str) -> bool:
    shapes = (_Argument, _Package, _Server)
    return "_" in key.strip("_") and any(key in shape.model_fields for shape in shapes)


def _schema(file: PublishedFile) -> Iterator[Finding]:
    named, fix = text_at(file.data, "$schema"), f"Set `$schema` to {_SCHEMA}."
    date = re.search(r"20\d\d-\d\d-\d\d", named)
    if not named:
        yield file.finding(INVALID_SERVER_JSON, ("$schema",), "'$schema' is missing.", fix=fix)
    elif not date or date[0] < SCHEMA_DATE:
        message = f"'$schema' is not that of {SCHEMA_DATE}, and the registry may refuse another."
        yield file.finding(INVALID_SERVER_JSON, ("$schema",), message, severity="warning", fix=fix)
    parts = {key: part for key, part in file.data.items() if key != "_meta"}
    if old := [keys for keys, _ in _leaves(parts) if any(map(_is_old, _format_keys(keys)))]:
        names = list(dict.fromkeys(key for keys in old for key in _format_keys(keys) if _is_old(key)))
        message = f"It has keys in snake_case, which the registry no longer reads: {some(names)}."
        yield file.finding(INVALID_SERVER_JSON, old[0], message, fix=f"Write {some(map(to_camel, names))}.")


def _format_keys(keys: KeyPath) -> list[str]:
    """Without the names that the author chose for variables."""
    return [
        key for before, key in zip(("", *keys), keys, strict=False) if isinstance(key, str) and before != "variables"
    ]


def _sizes(file: PublishedFile, data: JsonObject) -> Iterator[Finding]:
    meta = object_at(data, "_meta")
    texts = _leaves({key: data.get(key) for key in ("packages", "remotes")})
    sizes: list[tuple[KeyPath, int, int]] = [
        ((), _compact_size(data | {"_meta": meta.get(_OWN_META)}), _LARGEST_RECORD),
        (("_meta", _OWN_META), _compact_size(meta.get(_OWN_META)), _LARGEST_PART),
        *((keys, len(utf8(text)), _LARGEST_PART) for keys, text in texts if isinstance(text, str)),
    ]
    for keys, size, limit in sizes:
        if size > limit:
            message = f"{repr(key_text(keys)) if keys else 'It'} has {size:,} bytes, and the limit is {limit:,}."
            yield file.finding(INVALID_SERVER_JSON, keys, message, fix="Shorten it.")
    if dropped := [key for key in meta if key != _OWN_META]:
        message, fix = f"The registry drops {some(dropped)} from '_meta'.", f"Move it under '{_OWN_META}'."
        yield file.finding(INVALID_SERVER_JSON, ("_meta",), message, severity="warning", fix=fix)


def _compact_size(value: Any) -> int:
    return len(utf8(json.dumps(value, separators=(",", ":"), ensure_ascii=False)))


def _leaves(value: Any, keys: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    if not isinstance(value, dict | list):
        yield keys, value
        return
    for key, part in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _leaves(part, (*keys, key))


def _package_problems(package: JsonObject) -> Iterator[tuple[str, str]]:
    kind, identifier = text_at(package, "registryType"), text_at(package, "identifier")
    if kind in _PUBLIC_INDEXES and not package.get("version"):
        yield "version", f"is missing. A package of the type {kind} needs its exact version"
    if not is_public_index(package):
        yield "registryBaseUrl", f"is not the public index of {kind}, and the registry takes no other"
    if kind == "oci":
        for key in filter(package.get, ("version", "registryBaseUrl", "fileSha256")):
            yield key, "must be left out. An image's whole reference, with its tag, goes in `identifier`"
    if kind == "mcpb" and "fileSha256" not in package:
        yield "fileSha256", "is missing. Hosts check the bundle against it"
    if kind == "mcpb" and not (_RELEASE.fullmatch(identifier) and "mcp" in identifier.lower()):
        yield "identifier", "must be the address of a file in a GitHub or GitLab release, with 'mcp' in it"
    parts = ("environmentVariables", "runtimeArguments", "packageArguments")
    declared = {
        text_at(each, key) for part in parts for each in list_at(package, part) for key in ("name", "valueHint")
    }
    if unknown := set(PLACEHOLDER.findall(text_at(object_at(package, "transport"), "url"))) - declared:
        yield "transport", f"has {{{min(unknown)}}} in its `url`, which names no argument and no variable"


def _remote_problem(remote: JsonObject) -> str:
    url = text_at(remote, "url")
    if unknown := set(PLACEHOLDER.findall(url)) - set(object_at(remote, "variables")):
        return f"has {{{min(unknown)}}}, which `variables` does not declare"
    if re.match(r"https?://(127\.0\.0\.1|([\w.-]+\.)?localhost)([:/]|$)", url):
        return "is on this machine. Give the address that users reach"
    return "must start with https://" if url.startswith("http:") else ""


def _against_the_package(file: PublishedFile, package: JsonObject, keys: KeyPath) -> list[Finding]:
    """The registry wants the package to name the server. That can be seen here if its source is beside the file."""
    name, folder, kind = text_at(file.data, "name"), file.path.parent, text_at(package, "registryType")
    if kind == "npm":
        source, own = "package.json", as_object(read_data(folder / "package.json"))
        is_owned, fix = own.get("mcpName") == name, f'Add "mcpName": "{name}" to package.json.'
    elif kind == "pypi":
        source, own = "pyproject.toml", object_at(read_data(folder / "pyproject.toml"), "project")
        readme = text_at(own, "readme") or text_at(object_at(own, "readme"), "file")
        is_owned = not readme or f"mcp-name: {name}" in read_text(folder / readme)
        fix = f"Add the line `<!-- mcp-name: {name} -->` to {readme}."
    else:
        return []
    names = {re.sub(r"[-_.]+", "-", each.lower()) for each in (text_at(own, "name"), text_at(package, "identifier"))}
    if len(names) > 1 or own.get("private") or "workspaces" in own:
        return []
    findings, theirs, listed = [], text_at(own, "version"), text_at(package, "version")
    is_another_version = theirs and listed and theirs != listed
    if not is_owned:
        message = f"The package of {source} does not say that it is {name}."
        severity = "warning" if is_another_version else "error"
        findings.append(file.finding(OWNERSHIP_NOT_SHOWN, (*keys, "identifier"), message, fix=fix, severity=severity))
    if is_another_version:
        message = f"It lists version {listed} of the package, and {source} has {theirs}."
        findings.append(file.finding(VERSION_DIFFERS, (*keys, "version"), message))
    return findings
