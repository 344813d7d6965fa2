"""Refuses, at submission, what this lab cannot or may not run."""

import importlib
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from google.protobuf import any_pb2
from google.protobuf.message import DecodeError
from google.protobuf.message import Message as Protobuf
from pydantic import BaseModel, ValidationError

from ghostlab_formats.agents.models import Provider
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.long_lists import validate_in_place
from ghostlab_formats.security.sandbox import DEFAULT_IMAGE, SandboxConfig
from ghostlab_formats.targets.docker_command import DockerCommand
from ghostlab_formats.targets.target import Target
from ghostlab_runtime.settings import Settings
from ghostlab_wire.codec import unpack
from ghostlab_wire.messages import Request
from ghostlab_wire.v1 import conversation_pb2, discovery_pb2, judge_pb2, planner_pb2, reporting_pb2, scorer_pb2

_HOLDERS = (dict, list, tuple, BaseModel)
_REQUESTS = {
    method.input_type.full_name: method.input_type
    for module in (conversation_pb2, discovery_pb2, judge_pb2, planner_pb2, reporting_pb2, scorer_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
}


def check_size(request: Protobuf, settings: Settings) -> None:
    if (size := request.ByteSize()) > settings.max_request_size:
        raise UsageError(
            f"The request is {size:,} bytes, and this lab takes at most {settings.max_request_size:,} "
            "(GHOSTLAB_MAX_REQUEST_SIZE). Split the run."
        )


def admit(message: any_pb2.Any, settings: Settings) -> Request[Any]:
    check_size(message, settings)
    request = _parsed(message)
    documents = list(_documents_in(request))
    sandboxes = [document for document in documents if isinstance(document, SandboxConfig)]
    if not settings.allow_local and any(sandbox.backend == "local" for sandbox in sandboxes):
        raise UsageError(
            "This lab refuses the sandbox `local`, which isolates nothing. Use `--sandbox auto`, or have its operator "
            "allow it (`ghostlab up --allow-local`, or GHOSTLAB_ALLOW_LOCAL=true)."
        )
    if settings.shared:
        for document in documents:
            _check_reach(document, sandboxes, settings)
    return request


def _parsed(message: any_pb2.Any) -> Request[Any]:
    if not (kind := _REQUESTS.get(message.TypeName())):
        raise UsageError(
            f"This lab has no operation that takes {message.TypeName()[:80]!r}. "
            "Its version may be older than the client's."
        )
    module = importlib.import_module(f"ghostlab_wire.v1.{PurePath(kind.file.name).stem}")
    request_type: type[Request[Any]] = getattr(module, kind.name)
    try:
        return validate_in_place(request_type, unpack(message))
    except ValidationError as error:
        first = error.errors()[0]
        raise UsageError(f"{kind.name}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except DecodeError:
        raise UsageError(f"{kind.name}: the message is not valid protobuf.") from None
    except (ValueError, RecursionError):
        raise UsageError(f"{kind.name}: one of its documents is not JSON, or is nested too deeply.") from None


def _documents_in(request: Request[Any]) -> Iterator[BaseModel]:
    """Those that say what is to be started or reached."""
    unopened: list[Any] = [request]
    while unopened:
        value = unopened.pop()
        if isinstance(value, Provider | SandboxConfig | Target):
            yield value
        parts = vars(value) if isinstance(value, BaseModel) else value
        parts = parts.values() if isinstance(parts, dict) else parts
        unopened += [part for part in parts if part and isinstance(part, _HOLDERS)]


def _check_reach(document: BaseModel, sandboxes: list[SandboxConfig], settings: Settings) -> None:
    if isinstance(document, Provider) and document.base_url:
        settings.check_url(document.base_url)
    elif isinstance(document, SandboxConfig) and document.network == "disabled":
        for host in document.allowed_hosts:
            settings.check_url(f"https://{host}/")
    elif isinstance(document, Target) and document.is_remote:
        settings.check_url(document.connection.url)
    elif isinstance(document, Target) and DockerCommand.read(document.connection.argv):
        return  # The broker knows whether it starts containers, and which.
    elif isinstance(document, Target) and document.is_mcp and sandboxes and not any(map(_brings_programs, sandboxes)):
        raise UsageError(
            f"'{document.id}' starts a program that is installed on your machine, which this lab does not share. "
            "Give the server as an image (`sandbox.image`), as uploads (`sandbox.uploads`), or as a URL."
        )


def _brings_programs(sandbox: SandboxConfig) -> bool:
    return sandbox.image != DEFAULT_IMAGE or bool(sandbox.uploads or (sandbox.staged and sandbox.staged.archives))
