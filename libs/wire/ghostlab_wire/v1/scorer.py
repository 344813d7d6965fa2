"""Generated from protos/ghostlab_wire/v1/scorer.proto, which explains each field. Do not edit."""

from typing import Literal

from pydantic import Field

import ghostlab_wire.v1.scorer_pb2
from ghostlab_wire.messages import Message, Request, Response
from ghostlab_formats.blob import Blob
from ghostlab_formats.document import JsonObject
from ghostlab_formats.scoring.score_report import ScoreReport
from ghostlab_formats.scoring.score_report import ScorerRun
from ghostlab_formats.scoring.scorer import Scorer
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_wire.v1.judge import ResidualJudge


class Scoring(Message):
    task: str = ''
    scorer: Scorer
    package: Blob
    package_sha256: str = ''
    sandbox: SandboxConfig
    judge: ResidualJudge | None = None


class ScoreCandidateResponse(Response):
    report: ScoreReport
    run: ScorerRun


class ScoreCandidateRequest(Request[ScoreCandidateResponse]):
    operation = 'scorer.score_candidate'
    response_type = ScoreCandidateResponse
    scoring: Scoring
    candidate: Blob
    attempt_id: str = ''
    seed: int = 0
    trace: Blob | None = None
    resources: JsonObject | None = None
    repeat: int = Field(default=1, ge=1, le=100)
