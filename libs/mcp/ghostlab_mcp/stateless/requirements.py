"""The table of requirements: each is a sound request with one thing changed, and the reply that it is owed."""

import base64
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ghostlab_formats.checks.finding_kinds.behaviour import UNKNOWN_NAME_SUCCEEDS
from ghostlab_formats.checks.finding_kinds.stateless import (
    HEADER_NOT_VALIDATED,
    META_NOT_VALIDATED,
    SOUND_REQUEST_REFUSED,
    VERSION_NOT_VALIDATED,
)
from ghostlab_formats.checks.findings import Kind, Severity
from ghostlab_formats.document import JsonObject, well_formed
from ghostlab_formats.parsing.loose_json import as_object, list_at, object_at, text_at
from ghostlab_mcp import revisions
from ghostlab_mcp.revisions import CAPABILITIES_KEY, META, STATELESS_ENVELOPE, TASKS, UNKNOWN_NAME, ServerInfo

UNKNOWN_REVISION = "2099-01-01"
FOREIGN_ORIGIN = "https://foreign.invalid"

_VERSION_KEY = f"{META}protocolVersion"
_NOT_BASE64 = "=?base64?not base64!?="
_UNKNOWN_URI = f"ghostlab://{UNKNOWN_NAME}"
_LONGEST_VALUE = 200
_SAMPLES = {"string": "sample", "integer": 1, "boolean": True}


@dataclass(frozen=True)
class Requirement:
    name: str
    what: str
    """It completes "a request ..."."""
    method: str
    params: JsonObject = field(default_factory=dict)
    meta: JsonObject | None = field(default_factory=STATELESS_ENVELOPE.copy)
    headers: Mapping[str, str | None] = field(default_factory=dict)
    """In place of the right ones. None leaves one out."""
    code: int | None = None
    other_code: int | None = None
    """A request that breaks two rules may be refused for either."""
    status: int | None = 400
    is_sound: bool = False
    """Then the request must be served, and `code` is the refusal that would be wrong."""
    kind: Kind | None = None
    """What it is if the request is served although it is not sound, or the other way round. None is no fault."""
    severity: Severity | None = None
    is_at_fault: Callable[[JsonObject], bool] = lambda result: True
    """Whether this result of a request that is not sound counts."""

    @property
    def all_params(self) -> JsonObject:
        return self.params if self.meta is None else self.params | {"_meta": self.meta}


_contradicts = partial(Requirement, code=revisions.HEADER_MISMATCH, kind=HEADER_NOT_VALIDATED)
_lacks_header = partial(_contradicts, severity="warning")
_lacks_meta = partial(Requirement, code=revisions.INVALID_PARAMS, kind=META_NOT_VALIDATED)
_sound = partial(Requirement, is_sound=True, code=revisions.HEADER_MISMATCH, kind=SOUND_REQUEST_REFUSED)


def of_the_version(server: ServerInfo) -> Requirement:
    return Requirement(
        "unknown-version",
        f"in revision {UNKNOWN_REVISION}",
        server.first_list,
        meta=STATELESS_ENVELOPE | {_VERSION_KEY: UNKNOWN_REVISION},
        headers={"mcp-protocol-version": UNKNOWN_REVISION},
        code=revisions.UNSUPPORTED_REVISION,
        kind=VERSION_NOT_VALIDATED,
    )


def of_the_body(server: ServerInfo, *, is_http: bool) -> Iterator[Requirement]:
    listing = server.first_list
    yield _sound(
        "no-client-info",
        "without clientInfo",
        listing,
        meta=_without(f"{META}clientInfo"),
        code=revisions.INVALID_PARAMS,
    )
    yield _lacks_meta(
        "no-capabilities",
        "without clientCapabilities",
        listing,
        meta=_without(CAPABILITIES_KEY),
        severity=None if is_http else "info",  # A process serves one client, so it cannot take it for another.
    )
    if is_http or server.refused_the_handshake:  # Otherwise these are sound requests of an earlier revision.
        unversioned = partial(
            _lacks_meta, other_code=revisions.HEADER_MISMATCH if is_http else revisions.UNSUPPORTED_REVISION
        )
        yield unversioned("no-version", "without protocolVersion", listing, meta=_without(_VERSION_KEY))
        yield unversioned("no-meta", "without _meta", listing, meta=None)
    yield Requirement(
        "unknown-method",
        "for a method that does not exist",
        "ghostlab/no-such-method",
        code=revisions.METHOD_NOT_FOUND,
        status=404,
    )
    unknown = partial(Requirement, code=revisions.INVALID_PARAMS, status=None)
    if server.declares("resources"):
        yield unknown(
            "unknown-resource",
            "for a resource that does not exist",
            "resources/read",
            {"uri": _UNKNOWN_URI},
            kind=UNKNOWN_NAME_SUCCEEDS,
            is_at_fault=lambda result: result.get("contents") == [],  # A template may match any address.
        )
    if TASKS in object_at(server.capabilities, "extensions"):
        task = {"taskId": UNKNOWN_NAME}
        yield unknown("unknown-task", "for a task that does not exist", "tasks/get", task)
        yield unknown(
            "undeclared-tasks",
            "for a task, from a client without tasks",
            "tasks/get",
            task,
            meta=STATELESS_ENVELOPE | {CAPABILITIES_KEY: {}},
            code=revisions.CLIENT_CAPABILITY_MISSING,
            other_code=revisions.INVALID_PARAMS,
        )


def of_the_headers(server: ServerInfo) -> Iterator[Requirement]:
    listing = server.first_list
    other_version = STATELESS_ENVELOPE | {_VERSION_KEY: UNKNOWN_REVISION}
    yield _contradicts(
        "other-version",
        "whose MCP-Protocol-Version is not its body's",
        listing,
        meta=other_version,
        other_code=revisions.UNSUPPORTED_REVISION,
    )
    if server.refused_the_handshake:  # Otherwise it may be taken for a request of 2025-03-26.
        yield _lacks_header(
            "no-version-header", "without MCP-Protocol-Version", listing, headers={"mcp-protocol-version": None}
        )
    other = "resources/templates/list"
    yield _contradicts("other-method", "whose Mcp-Method is not its body's", listing, headers={"mcp-method": other})
    yield _lacks_header(
        "method-in-capitals", "with Mcp-Method's value in capitals", listing, headers={"mcp-method": listing.upper()}
    )
    yield _lacks_header("no-method", "without Mcp-Method", listing, headers={"mcp-method": None})
    capitals = {"mcp-method": None, "MCP-METHOD": listing}
    yield _sound("name-in-capitals", "with the header's name MCP-METHOD in capitals", listing, headers=capitals)
    yield Requirement(
        "foreign-origin", "with a foreign Origin", listing, headers={"origin": FOREIGN_ORIGIN}, status=403
    )


def of_the_name(method: str, params: JsonObject) -> Iterator[Requirement]:
    return _of_a_header("Mcp-Name", params.get("uri") or params["name"], method, params)


def of_the_parameters(tools: Mapping[str, JsonObject], calls: Mapping[str, JsonObject]) -> Iterator[Requirement]:
    """Of the first tool that may be called and has a parameter that is repeated in a header."""
    from mcp.shared import inbound  # It takes a second to import.

    for name, arguments in calls.items():
        schema = tools.get(name, {}).get("inputSchema")
        if inbound.find_invalid_x_mcp_header(schema):
            continue
        for path, token in inbound.x_mcp_header_map(schema).items():
            filled = _filled(arguments, as_object(schema), path)
            for header, value in inbound.mcp_param_headers({path: token}, filled).items():
                text = inbound.decode_header_value(value) or ""
                yield from _of_a_header(header, text, "tools/call", {"name": name, "arguments": filled})
                return


def _of_a_header(header: str, value: str, method: str, params: JsonObject) -> Iterator[Requirement]:
    """A wrong header never names a real tool, since a faulty server might run that one."""
    key, name = header.lower(), "name" if header == "Mcp-Name" else "param"
    encoded = f"=?base64?{base64.b64encode(well_formed(value).encode()).decode()}?="
    yield _contradicts(
        f"other-{name}", f"whose {header} is not its body's", method, params, headers={key: UNKNOWN_NAME}
    )
    yield _contradicts(f"garbled-{name}", f"with bad base64 in {header}", method, params, headers={key: _NOT_BASE64})
    yield _lacks_header(f"no-{name}", f"without {header}", method, params, headers={key: None})
    # Clients encode only what is not plain ASCII, which an argument often is and a name seldom.
    severity: Severity = "warning" if name == "name" else "error"
    yield _sound(
        f"encoded-{name}", f"with {header} in base64", method, params, headers={key: encoded}, severity=severity
    )


def _without(key: str) -> JsonObject:
    return {each: value for each, value in STATELESS_ENVELOPE.items() if each != key}


def _filled(given: Any, schema: JsonObject, path: tuple[str, ...]) -> Any:
    """With a value at the path, if there is none yet."""
    if path:
        inner = _filled(as_object(given).get(path[0]), object_at(object_at(schema, "properties"), path[0]), path[1:])
        return as_object(given) | {path[0]: inner}
    given = given if 0 < len(str(given)) <= _LONGEST_VALUE else None  # A web server may refuse a long header.
    choices = [given, schema.get("default"), *list_at(schema, "enum"), _SAMPLES.get(text_at(schema, "type"))]
    return next((each for each in choices if each is not None), None)
