"""Holds requests against an OpenAPI description, and answers them from its examples and schemas."""

import json
import warnings
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from jsonschema import ValidationError
from jsonschema_path import SchemaPath
from openapi_core.casting.schemas.exceptions import CastError
from openapi_core.templating.paths.exceptions import PathError
from openapi_core.templating.paths.finders import APICallPathFinder
from openapi_core.testing import MockRequest
from openapi_core.validation.request import validators
from openapi_core.validation.request.exceptions import MissingRequestBody
from werkzeug.datastructures import MultiDict

from ghostlab_formats.document import JsonObject, utf8
from ghostlab_formats.parsing.loose_json import as_object
from ghostlab_formats.targets.upstream_files import outside_reference, server_urls
from ghostlab_formats.text.wording import gist
from ghostlab_mcp.upstream.messages import WebAnswer, WebRequest
from ghostlab_mcp.upstream.samples import resolved, sample_of

_ANY_HOST = "http://api"
_ABOUT_SHAPE = ("required", "additionalProperties")


class OpenApi:
    """It answers for any host, since servers are often pointed at another one than the file names."""

    def __init__(self, description: JsonObject) -> None:
        servers = [urlsplit(url) for url in server_urls(description)]
        self._hosts = {server.hostname for server in servers}
        bases = [{"url": f"{_ANY_HOST}/{server.path.strip('/')}".rstrip("/")} for server in servers]
        # The library would fetch what a reference names.
        paths = {} if outside_reference(description) else as_object(description.get("paths"))
        self._description = description | {
            "servers": bases or [{"url": _ANY_HOST}],
            "paths": {path: _without_servers(as_object(item)) for path, item in paths.items()},
        }
        self._spec = SchemaPath.from_dict(self._description)
        self._version = "V30" if str(description.get("openapi")).startswith("3.0") else "V31"

    def answer(self, request: WebRequest, *, is_signed: bool) -> WebAnswer | None:
        """None for a request to another API. One that `is_signed` must have its credential in the right place."""
        try:
            with warnings.catch_warnings(action="ignore"):
                return self._answer(request, is_signed)
        except PathError:
            note = "It has no such operation."
            return WebAnswer.refusal(note, 404, "openapi") if request.host in self._hosts else None
        except Exception as error:  # The library raises all kinds of errors for a description that is not valid.
            return WebAnswer.refusal(f"The OpenAPI file cannot be used for it: {gist(repr(error), 200)}")

    def _answer(self, request: WebRequest, is_signed: bool) -> WebAnswer:
        path = "/".join(unquote(part).replace("/", "%2F") for part in request.parts.path.split("/"))
        operation = APICallPathFinder(self._spec).find(request.method.lower(), _ANY_HOST + path).operation
        for error in self._errors(request, path, is_signed):
            reason, values = _explained(error)
            refusal = WebAnswer.refusal(reason, 400, "openapi")
            refusal.bad_values = values
            return refusal
        return self._success(as_object(as_object(operation.read_value()).get("responses")))

    def _errors(self, request: WebRequest, path: str, is_signed: bool) -> Iterator[Exception]:
        query: Any = MultiDict(parse_qsl(request.parts.query, keep_blank_values=True))
        cookies = dict(parse_qsl(request.headers.get("cookie", "").replace("; ", "&")))
        kind = request.headers.get("content-type", "")
        sent = MockRequest(
            _ANY_HOST, request.method, path, None, query, None, request.headers, cookies, request.body, kind
        )
        for part in ("Parameters", "Body", *(["Security"] if is_signed else [])):
            validator = getattr(validators, f"{self._version}Request{part}Validator")(self._spec)
            yield from (error for error in validator.iter_errors(sent) if type(error) is not MissingRequestBody)

    def _success(self, responses: JsonObject) -> WebAnswer:
        code = min((str(code) for code in responses if str(code).startswith("2")), default="default")
        status = int(code) if code.isdecimal() else 200
        contents = as_object(resolved(responses.get(code), self._description).get("content"))
        if not contents:
            return WebAnswer("schema", status)
        kind = min(contents, key=lambda kind: "json" not in kind)
        media = as_object(contents[kind])
        named = (resolved(each, self._description) for each in as_object(media.get("examples")).values())
        examples = [
            *([media["example"]] if "example" in media else []),
            *(each["value"] for each in named if "value" in each),
        ]
        data = examples[0] if examples else sample_of(media.get("schema"), self._description)
        body = data if isinstance(data, str) and "json" not in kind else json.dumps(data)
        headers = {"content-type": "application/json" if "*" in kind else kind}
        return WebAnswer("example" if examples else "schema", status, headers, utf8(body))


def _without_servers(item: JsonObject) -> JsonObject:
    return {
        key: {name: part for name, part in value.items() if name != "servers"} if isinstance(value, dict) else value
        for key, value in item.items()
        if key != "servers"
    }


def _explained(error: Exception) -> tuple[str, list[Any]]:
    """A sentence, and the values that are not allowed, if nothing else is wrong."""
    cause = error.__cause__
    faults: list[ValidationError] = list(getattr(cause, "schema_errors", []))
    place = str(error).partition(": Value")[0]
    if misshapen := [each for each in faults if each.validator in _ABOUT_SHAPE]:
        return gist(f"{place}: {misshapen[0].message}.", 300), []
    if faults:
        return gist(f"{place}: {faults[0].message}.", 300), [each.instance for each in faults]
    return gist(f"{place}.", 300), [cause.value] if isinstance(cause, CastError) else []
