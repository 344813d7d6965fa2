"""Generated from protos/ghostlab_wire/v1/judge.proto, which explains each field. Do not edit."""

from typing import Literal

from pydantic import Field

import ghostlab_wire.v1.judge_pb2
from ghostlab_wire.messages import Message, Request, Response
from ghostlab_formats.agents.models import ModelChoice
from ghostlab_formats.agents.models import Usage
from ghostlab_formats.conversations.conversation import Conversation
from ghostlab_formats.document import JsonObject
from ghostlab_formats.judging.critique import Critique
from ghostlab_formats.judging.verdict import CaseVerdict
from ghostlab_formats.reports.outcome import Outcome
from ghostlab_formats.scoring.score_report import JudgeRecord
from ghostlab_formats.trials.task import Task


class JudgeConversationResponse(Response):
    verdict: CaseVerdict
    outcome: Outcome
    event_lines: str = ''


class JudgeConversationRequest(Request[JudgeConversationResponse]):
    operation = 'judge.judge_conversation'
    response_type = JudgeConversationResponse
    conversation: Conversation
    model: ModelChoice | None = None
    run_dir: str = ''
    known_tools: list[str] | None = None
    prompt: str = ''
    previous: CaseVerdict | None = None
    use_cache: bool = True
    skip_proof: bool = False


class ProveJudgeResponse(Response):
    flaw: str = ''


class ProveJudgeRequest(Request[ProveJudgeResponse]):
    operation = 'judge.prove_judge'
    response_type = ProveJudgeResponse
    model: ModelChoice


class CritiqueToolsResponse(Response):
    critique: Critique | None = None
    error: str = ''


class CritiqueToolsRequest(Request[CritiqueToolsResponse]):
    operation = 'judge.critique_tools'
    response_type = CritiqueToolsResponse
    conversation: Conversation
    model: ModelChoice
    run_dir: str = ''
    tools: list[JsonObject] = Field(default_factory=list)
    prompt: str = ''


class ExamineTrialResponse(Response):
    additions: JsonObject
    usage: Usage = Field(default_factory=Usage)
    failure: str = ''
    undecided: str = ''


class ExamineTrialRequest(Request[ExamineTrialResponse]):
    operation = 'judge.examine_trial'
    response_type = ExamineTrialResponse
    task: Task
    conversation: Conversation
    verdict: CaseVerdict | None = None


class ResidualJudge(Message):
    model: ModelChoice
    criteria: list[str] = Field(default_factory=list)
    prompt: str = ''
    output_schema: JsonObject | None = None


class JudgeCandidateResponse(Response):
    record: JudgeRecord
    error: str = ''
    usage: Usage = Field(default_factory=Usage)


class JudgeCandidateRequest(Request[JudgeCandidateResponse]):
    operation = 'judge.judge_candidate'
    response_type = JudgeCandidateResponse
    judge: ResidualJudge
    task: str = ''
    texts: dict[str, str] = Field(default_factory=dict)
    not_shown: list[str] = Field(default_factory=list)
    measured: dict[str, float | None] = Field(default_factory=dict)
