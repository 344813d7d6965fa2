"""Requests to run scenarios outside a plan: one, a dataset's, or an audit of what they check."""

from pydantic import Field

from ghostlab_formats.agents.models import Budget
from ghostlab_formats.conversations.persona import Persona
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.document import Document
from ghostlab_formats.judging.audit import Audit
from ghostlab_formats.reports.results import CaseResult
from ghostlab_formats.request import Conclusion, Reply, ReplyT, Request
from ghostlab_formats.requests.conversation import Judging, Participants
from ghostlab_formats.requests.discovery import ResetTarget
from ghostlab_formats.requests.reporting import DatasetSummarized


class Episode(Document):
    """A scenario as a case."""

    id: str
    scenario: Scenario
    persona: Persona | None = None
    suite: str = ""
    run_id: str = Field(default="", description="The name of its run folder, where the client has chosen one.")


class EpisodesRequest(Request[ReplyT]):
    service = "planner"

    name: str
    participants: Participants
    judging: Judging = Field(default_factory=Judging)
    episodes: list[Episode]
    concurrency: int = Field(default=1, ge=1)
    budget: Budget = Field(default_factory=Budget)


class RunEpisodes(EpisodesRequest[DatasetSummarized]):
    """Its files are a folder for each conversation, and the summary's folder beside them."""

    attempts: int = Field(default=1, ge=1)
    reset: ResetTarget | None = Field(default=None, description="What to do before each conversation.")
    kept: list[CaseResult] = Field(default_factory=list, description="Results of an earlier run that stand.")
    seed: int | None = None
    target: str = Field(default="", description="As the summary is to name it.")
    summary_folder: str = Field(default="", description="Its path on the client. With none, no summary is written.")


class Audited(Reply):
    audit: Audit

    def conclusion(self) -> Conclusion:
        return Conclusion(self.audit.verdict, passed=self.audit.verdict == "sound")


class AuditEpisodes(EpisodesRequest[Audited]):
    """Has decoys take the place of the participants' agent and user."""

    known: Audit = Field(description="What the client has found already.")
