"""Documents to and from their places in protobuf messages, with the run's secrets sealed."""

import json
from typing import Any

from ghostlab_formats.document import JsonObject, json_bytes, utf8, well_formed
from ghostlab_formats.errors import GhostlabError
from ghostlab_formats.reports.outcome import CaseRef
from ghostlab_formats.security.secrets import SEAL_OPENING, SecretMarkers
from ghostlab_wire.v1 import events_pb2


def encode(value: Any, seal: SecretMarkers) -> bytes:
    """A document or JSON data, on one line."""
    payload = json_bytes(value)
    return json_bytes(seal.seal_data(json.loads(payload))) if seal.may_be_in(payload) else payload


def decode(payload: bytes, seal: SecretMarkers) -> Any:
    data = json.loads(payload)
    return seal.unseal_data(data) if SEAL_OPENING in payload else data


def case_to_wire(case: CaseRef | None) -> events_pb2.Case | None:
    if case is None:
        return None
    return events_pb2.Case(id=well_formed(case.case), suite=case.suite, host=case.host, attempt=case.attempt)


def case_from_wire(case: events_pb2.Case) -> CaseRef | None:
    return CaseRef(case=case.id, suite=case.suite, host=case.host, attempt=case.attempt) if case.id else None


def failure_to_wire(error: GhostlabError, seal: SecretMarkers) -> events_pb2.Failure:
    return events_pb2.Failure(kind=error.kind, message=well_formed(seal.scrub(str(error))))


def files_to_wire(sealed_files: JsonObject) -> list[events_pb2.File]:
    return [
        events_pb2.File(path=path, text=utf8(content))
        if isinstance(content, str)
        else events_pb2.File(path=path, blob=events_pb2.Blob(**content))
        for path, content in sealed_files.items()
    ]
