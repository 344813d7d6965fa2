"""Cases and failures as events and work items hold them."""

from ghostlab_formats.document import well_formed
from ghostlab_formats.errors import GhostlabError
from ghostlab_formats.reports.outcome import CaseRef
from ghostlab_formats.security.secrets import SecretMarkers
from ghostlab_wire.v1 import events_pb2


def case_to_wire(case: CaseRef | None) -> events_pb2.Case | None:
    if case is None:
        return None
    return events_pb2.Case(id=well_formed(case.case), suite=case.suite, host=case.host, attempt=case.attempt)


def case_from_wire(case: events_pb2.Case) -> CaseRef | None:
    return CaseRef(case=case.id, suite=case.suite, host=case.host, attempt=case.attempt) if case.id else None


def failure_to_wire(error: GhostlabError, seal: SecretMarkers) -> events_pb2.Failure:
    return events_pb2.Failure(kind=error.kind, message=well_formed(seal.scrub(str(error))))
