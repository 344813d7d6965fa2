"""The protos, the classes that are made from them, and the handlers agree."""

import importlib
from pathlib import PurePath
from typing import get_args, get_type_hints

import pytest

from ghostlab_formats.checks import findings
from ghostlab_formats.conversations.conversation import SubjectKind
from ghostlab_formats.conversations.dataset import MOST_GENERATED
from ghostlab_formats.errors import UsageError
from ghostlab_formats.judging.verdict import Grade
from ghostlab_formats.reports import outcome
from ghostlab_formats.reports.readiness import ReadinessVerdict
from ghostlab_formats.scoring.attempts import BudgetKind
from ghostlab_formats.security.secrets import SecretMarkers
from ghostlab_formats.targets.samples import SampleMode
from ghostlab_runtime.handlers import load_handler, queues_of
from ghostlab_wire.codec import pack, protobuf_type, unpack
from ghostlab_wire.v1 import common, conversation, discovery, judge, planner, reporting
from ghostlab_wire.v1.gateway_pb2 import Counts
from support.gateway import check_request

SERVICES = ("discovery", "planner", "conversation", "scorer", "judge", "reporting")


@pytest.mark.parametrize("service", SERVICES)
def test_each_operation_has_a_handler_of_its_own_request_and_response(service):
    file = importlib.import_module(f"ghostlab_wire.v1.{service}_pb2").DESCRIPTOR
    (described,) = file.services_by_name.values()
    handled = set()
    for queue in queues_of(service):
        handler = load_handler(queue)
        response_type = get_type_hints(handler.handle)["return"]
        assert (handler.request_type.operation, handler.request_type.response_type) == (queue, response_type)
        handled.add((handler.request_type.__name__, response_type.__name__))
    assert PurePath(file.name).stem == service
    assert handled == {(method.input_type.name, method.output_type.name) for method in described.methods}


@pytest.mark.parametrize(
    ("on_the_wire", "in_files"),
    [
        (common.Status, outcome.Status),
        (common.Owner, outcome.Owner),
        (common.Severity, findings.Severity),
        (conversation.SubjectKind, SubjectKind),
        (discovery.SampleMode, SampleMode),
        (planner.Grade, Grade),
        (reporting.BudgetKind, BudgetKind),
    ],
)
def test_an_enum_has_each_word_that_files_have(on_the_wire, in_files):
    assert set(get_args(on_the_wire)) == set(get_args(in_files))


def test_each_verdict_and_status_can_be_told_to_outsiders():
    assert {word.replace("-", "_") for word in get_args(ReadinessVerdict)} < set(get_args(common.Verdict))
    assert set(Counts.DESCRIPTOR.fields_by_name) == set(get_args(outcome.Status))


@pytest.mark.parametrize("document", [common.Outcome, common.Approvals, common.Budget, conversation.Blob])
def test_a_message_that_files_hold_too_loses_no_field(document):
    assert set(protobuf_type(document.__name__).DESCRIPTOR.fields_by_name) == set(document.model_fields)


def test_the_limit_on_what_a_model_writes_is_that_of_the_flags():
    assert planner.DatasetShape.model_json_schema()["properties"]["personas"]["maximum"] == MOST_GENERATED


def candidate(texts, **fields):
    residual = judge.ResidualJudge(model={"backend": "openai", "timeout_seconds": 1}, **fields)
    return judge.JudgeCandidateRequest(judge=residual, texts=texts, measured={"z": None, "a": 0.0})


@pytest.mark.parametrize(
    "message",
    [
        check_request(),
        candidate({"z": "half of \ud83d", "\udcff": "\uffffd83d", "": ""}, output_schema={"const": 2**70, "n": 1}),
        candidate({}, output_schema={}),
        planner.Judging(tools=[]),
        planner.Judging(tools=None),
        planner.BuildPlanRequest(direct_hosts=[], plan_file=""),
        reporting.RecordConversationResponse(result={"case": "c", "status": "pass"}),
        reporting.ReviewRunRequest(exports=["sarif", "junit"]),
    ],
    ids=lambda message: type(message).__name__,
)
def test_a_message_comes_back_as_it_was_sent(message):
    back = type(message).model_validate(unpack(pack(message)))
    assert repr(back) == repr(message)


def test_a_secret_is_sealed_in_each_kind_of_field():
    seal, secret = SecretMarkers({"KEY": "hunter2!"}, "abc"), "a hunter2! b"
    message = candidate({secret: secret}, criteria=[secret], prompt=secret, output_schema={secret: secret})
    packed = pack(message, seal)
    assert b"hunter2" not in packed.value
    assert judge.JudgeCandidateRequest.model_validate(unpack(packed, seal)) == message


def test_a_number_that_does_not_fit_is_explained():
    with pytest.raises(UsageError, match="seed is too large"):
        pack(planner.DatasetShape(seed=2**63))
