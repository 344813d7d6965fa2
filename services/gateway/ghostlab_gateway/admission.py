"""Refuses, at submission, what this lab cannot or may not run."""

import importlib
import json
import pkgutil
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ValidationError

from ghostlab_formats import requests
from ghostlab_formats.agents.models import Provider
from ghostlab_formats.errors import UsageError
from ghostlab_formats.request import Request
from ghostlab_formats.security.sandbox import DEFAULT_IMAGE, SandboxConfig
from ghostlab_formats.targets.target import Target
from ghostlab_runtime.handlers import queues_of
from ghostlab_runtime.settings import Settings

_HOLDERS = (dict, list, tuple, BaseModel)


def admit(operation: str, payload: bytes, settings: Settings) -> None:
    if len(payload) > settings.max_request_size:
        raise UsageError(
            f"The request is {len(payload):,} bytes, and this lab takes at most {settings.max_request_size:,} "
            "(GHOSTLAB_MAX_REQUEST_SIZE). Split the run."
        )
    documents = list(_documents_in(_parsed(operation, payload)))
    sandboxes = [document for document in documents if isinstance(document, SandboxConfig)]
    if not settings.allow_local and any(sandbox.backend == "local" for sandbox in sandboxes):
        raise UsageError(
            "This lab refuses the sandbox `local`, which isolates nothing. Use `--sandbox auto`, or have its operator "
            "allow it (`ghostlab up --allow-local`, or GHOSTLAB_ALLOW_LOCAL=true)."
        )
    if settings.shared:
        for document in documents:
            _check_reach(document, sandboxes, settings)


def _parsed(operation: str, payload: bytes) -> Request[Any]:
    request_type = _loaded_request_type(operation)
    if request_type is None:
        for module in pkgutil.iter_modules(requests.__path__):
            importlib.import_module(f"{requests.__name__}.{module.name}")
        request_type = _loaded_request_type(operation)
    if request_type is None or operation not in queues_of(request_type.service):
        raise UsageError(f"This lab has no operation {operation[:80]!r}. Its version may be older than the client's.")
    try:
        return request_type.model_validate(json.loads(payload))
    except ValidationError as error:
        first = error.errors()[0]
        raise UsageError(f"{operation}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except (ValueError, RecursionError):
        raise UsageError(f"{operation}: the request is not JSON, or is nested too deeply.") from None


def _loaded_request_type(operation: str, base: type[Request[Any]] = Request) -> type[Request[Any]] | None:
    for subclass in base.__subclasses__():
        if hasattr(subclass, "service") and subclass.queue() == operation:
            return subclass
        if found := _loaded_request_type(operation, subclass):
            return found
    return None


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
    elif isinstance(document, Target) and document.is_mcp and sandboxes and not any(map(_brings_programs, sandboxes)):
        raise UsageError(
            f"'{document.id}' starts a program that is installed on your machine, which this lab does not share. "
            "Give the server as an image (`sandbox.image`), as uploads (`sandbox.uploads`), or as a URL."
        )


def _brings_programs(sandbox: SandboxConfig) -> bool:
    return sandbox.image != DEFAULT_IMAGE or bool(sandbox.uploads or (sandbox.staged and sandbox.staged.archives))
