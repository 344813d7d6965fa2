"""SubmitCheck, SubmitTest and SubmitDatasetRun, as the SubmitRun that each stands for."""

import threading
import warnings
from typing import Any

from google.protobuf.message import Message as Protobuf
from google.protobuf.unknown_fields import UnknownFieldSet

from ghostlab_formats.document import well_formed
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.validation import InputWarning, parse_document
from ghostlab_formats.security.secrets import Secrets
from ghostlab_gateway import translation
from ghostlab_gateway.submission import check_run_id
from ghostlab_wire.codec import pack, read_fields
from ghostlab_wire.v1 import submissions
from ghostlab_wire.v1.gateway_pb2 import SubmitRunRequest

_CALLS: dict[str, Any] = {
    "SubmitCheck": (submissions.SubmitCheckRequest, translation.check_request),
    "SubmitTest": (submissions.SubmitTestRequest, translation.plan_request),
    "SubmitDatasetRun": (submissions.SubmitDatasetRunRequest, translation.dataset_request),
}
# Warnings are caught for the whole process, and those of one caller must not reach another.
_one_at_a_time = threading.Lock()


def as_submission(method: str, request: Protobuf) -> tuple[SubmitRunRequest, list[str]]:
    """Also what is probably a slip, of which the command line would warn. It parses files, so call it in a thread."""
    _refuse_unknown_fields(request, method)
    request_type, translate = _CALLS[method]
    given = parse_document(read_fields(request), request_type, method)
    check_run_id(given.options.run_id, "options.run_id")
    secrets = Secrets(given.options.secrets)
    secrets.values |= given.options.secrets
    with _one_at_a_time, warnings.catch_warnings(record=True, action="always", category=InputWarning) as caught:
        message = pack(translate(given, secrets))
    submission = SubmitRunRequest(
        run_id=given.options.run_id,
        message=message,
        secrets={well_formed(name): well_formed(value) for name, value in secrets.values.items()},
        label=well_formed(given.options.label or given.target.name),
        detached=True,
    )
    return submission, [well_formed(str(each.message)) for each in caught or [] if each.category is InputWarning]


def _refuse_unknown_fields(message: Protobuf, path: str) -> None:
    """A newer client's field arrives as a number, with no name."""
    if unknown := UnknownFieldSet(message):
        raise UsageError(
            f"{path}: this lab knows no field number {unknown[0].field_number}. It may be older than the client."
        )
    for field, value in message.ListFields():
        if field.message_type and not field.message_type.GetOptions().map_entry:
            for part in value if field.is_repeated else [value]:
                _refuse_unknown_fields(part, f"{path}.{field.name}")
