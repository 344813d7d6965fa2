"""What the judge service answers."""

from pydantic import Field

from ghostlab_formats.agents.models import ModelChoice
from ghostlab_formats.conversations.conversation import Conversation
from ghostlab_formats.document import JsonObject
from ghostlab_formats.judging.critique import Critique
from ghostlab_formats.judging.verdict import Verdict
from ghostlab_formats.reports.outcome import Outcome
from ghostlab_formats.request import Conclusion, Reply, Request


class ConversationJudged(Reply):
    """`files` holds verdict.json and verdict.md, relative to the conversation's own folder."""

    verdict: Verdict
    outcome: Outcome = Field(description="The case's row in a test run.")
    event_lines: str = Field(default="", description="To append to the conversation's events.jsonl.")

    def conclusion(self) -> Conclusion:
        return Conclusion(self.verdict.verdict, passed=self.verdict.verdict == "pass")


class JudgeConversation(Request[ConversationJudged]):
    """Runs the deterministic checks, then asks the model if there is one. A judge that is down gives `unscored`."""

    service = "judge"

    conversation: Conversation
    model: ModelChoice | None = None
    run_dir: str = Field(default="", description="As verdict.json is to name the folder.")
    known_tools: list[str] | None = Field(default=None, description="By default, those that the agent was shown.")
    prompt: str = Field(default="", description="The spec's `prompts.judge`.")
    previous: Verdict | None = Field(
        default=None, description="Its judgement is used again if the fingerprint is the same."
    )
    use_cache: bool = True


class ToolsCritiqued(Reply):
    """`files` holds critique.json and critique.md, or nothing when `error` says why there is no critique."""

    critique: Critique | None = None
    error: str = ""

    def conclusion(self) -> Conclusion:
        return Conclusion("unscored" if self.error else "completed", passed=not self.error)


class CritiqueTools(Request[ToolsCritiqued]):
    service = "judge"

    conversation: Conversation
    model: ModelChoice
    run_dir: str = ""
    tools: list[JsonObject] = Field(
        default_factory=list, description="Definitions. By default, those that the agent was shown."
    )
    prompt: str = Field(default="", description="The spec's `prompts.critique`.")
