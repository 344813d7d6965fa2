"""The record of one conversation. `events.jsonl` is the source, and `Conversation` is how everything reads it."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal, Self

from pydantic import Field

from ghostlab_formats.agents.models import UsageByRole
from ghostlab_formats.checks.findings import Finding, is_empty
from ghostlab_formats.conversations.expected import StateCheck
from ghostlab_formats.conversations.form_answer import FormAnswer
from ghostlab_formats.conversations.persona import Persona
from ghostlab_formats.conversations.scenario import FaultKind, Scenario
from ghostlab_formats.document import Document, JsonObject, folder_timestamp, is_none, now_iso
from ghostlab_formats.reports.outcome import Outcome, Owner, Status
from ghostlab_formats.security.sandbox import SandboxRecord
from ghostlab_formats.targets.upstream import UpstreamRequest

SubjectKind = Literal["mcp", "skill", "agent"]
RunStatus = Literal[
    "completed", "max_turns_reached", "aut_failed", "target_failed", "backend_unavailable", "budget_exceeded"
]
FailureCause = Literal[
    "permission_denied",
    "client_timeout",
    "server_stream_error",
    "backend_cancelled",
    "client_cancelled",
    "tool_error",
    "unknown_failure",
]

# Ghostlab's own logs name no owner, so theirs follows from the status.
_USUAL_OWNER: dict[str, Owner] = {
    "aut_failed": "agent",
    "user_emulator_failed": "emulated_user",
    "target_failed": "target",
    "backend_unavailable": "harness",
    "budget_exceeded": "harness",
}
_CLOSING_KEYS = (
    *("detail", "tools", "usage", "artifacts", "duration_ms", "warnings", "sandboxes", "self_report"),
    *("unapproved", "unserved", "findings"),
)
_STATUS_BY_OWNER: dict[Owner, Status] = {"agent": "fail", "target": "error"}


class Elicitation(Document):
    """A question that a server put to the user during a call."""

    message: str
    answer: FormAnswer | None = Field(default=None, description="None if nobody could answer, so that it was declined.")


class ToolCall(Document):
    index: int = 1
    server: str = ""
    tool: str
    status: Literal["completed", "failed", "unknown"] = "unknown"
    arguments: Any = Field(default=None, exclude_if=is_none)
    result: Any = Field(default=None, exclude_if=is_none, description="As the agent received it.")
    error: Any = Field(default=None, exclude_if=is_none)
    duration_ms: float | None = Field(default=None, exclude_if=is_none)
    failure_cause: FailureCause | None = Field(default=None, exclude_if=is_none)
    failure_detail: str | None = Field(default=None, exclude_if=is_none)
    server_died: bool = Field(default=False, exclude_if=is_empty, description="Its process ended during this call.")
    injected: FaultKind | None = Field(
        default=None, exclude_if=is_none, description="The lab's own fault, which never counts against the server."
    )
    elicitations: list[Elicitation] = Field(default_factory=list, exclude_if=is_empty)
    upstream: list[UpstreamRequest] = Field(default_factory=list, exclude_if=is_empty)
    unanswered: bool = Field(default=False, exclude_if=is_empty, description="The lab had no real reply from its API.")

    @property
    def label(self) -> str:
        return f"{self.server}/{self.tool}"

    @property
    def answer(self) -> Any:
        return next((part for part in (self.result, self.error, self.failure_detail) if part is not None), None)


class ConversationEvent(Document):
    """One line of `events.jsonl`."""

    type: str
    timestamp: str = Field(default_factory=now_iso)
    data: JsonObject = Field(default_factory=dict)


class TranscriptMessage(Document):
    role: Literal["user", "assistant"]
    content: str


class Turn(Document):
    number: int
    user: str
    assistant: str | None = None
    asides: list[str] = Field(default_factory=list, exclude_if=is_empty, description="Said on the way to its reply.")
    tool_calls: list[ToolCall] = Field(default_factory=list, description="What crossed the recording proxy.")
    builtin_calls: list[ToolCall] = Field(default_factory=list, description="Calls to the agent's own tools.")
    claimed_calls: list[ToolCall] = Field(default_factory=list, description="Reported by the agent, and never seen.")
    skills_loaded: list[str] = Field(default_factory=list, exclude_if=is_empty)
    widget_events: list[JsonObject] = Field(default_factory=list)
    closing: bool = Field(default=False, description="The user said this and left, in one message.")

    @property
    def all_words(self) -> str:
        """All that the agent said in it."""
        return "\n".join([*self.asides, self.assistant or ""])


class CreatedFile(Document):
    path: str
    size: int
    preview: str = ""


class Artifacts(Document):
    """`artifacts.json`: the files that the agent created in its working directory."""

    root: str = ""
    created: list[CreatedFile] = Field(default_factory=list)
    before_count: int = 0


class Conversation(Document):
    run_id: str
    target_id: str = ""
    target_type: SubjectKind = "mcp"
    scenario: Scenario
    persona: Persona | None = None
    status: RunStatus
    owner: Owner | None = Field(default=None, description="Whose fault it is that the conversation broke off.")
    detail: str = ""
    turns: list[Turn] = Field(default_factory=list)
    tools: list[JsonObject] = Field(
        default_factory=list, description="As offered to the agent; empty if it used no server."
    )
    models: dict[str, str | None] = Field(default_factory=dict)
    usage: UsageByRole = Field(default_factory=dict)
    artifacts: Artifacts = Field(default_factory=Artifacts)
    duration_ms: float | None = None
    warnings: list[str] = Field(default_factory=list)
    self_report: JsonObject | None = Field(default=None, exclude_if=is_none, description="The user's own answers.")
    sandboxes: dict[str, SandboxRecord] = Field(
        default_factory=dict, description="By `agent`, `user` or `server:<id>`."
    )
    unapproved: list[str] = Field(
        default_factory=list, exclude_if=is_empty, description="For each tool that was kept from a live target, why."
    )
    unserved: list[str] = Field(
        default_factory=list, exclude_if=is_empty, description="What a server rightly needed, and the lab did not have."
    )
    findings: list[Finding] = Field(
        default_factory=list, exclude_if=is_empty, description="What the proxy saw a server do wrong."
    )
    end_state: list[StateCheck] = Field(default_factory=list, exclude_if=is_empty)

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [call for turn in self.turns for call in turn.tool_calls]

    @property
    def builtin_calls(self) -> list[ToolCall]:
        return [call for turn in self.turns for call in turn.builtin_calls]

    @property
    def skills_loaded(self) -> set[str]:
        return {name for turn in self.turns for name in turn.skills_loaded}

    @property
    def transcript(self) -> list[TranscriptMessage]:
        return transcript_of(self.turns)

    @property
    def final_answer(self) -> str:
        """The last assistant turn. A reply to parting words may be a mere courtesy, so the one before counts too."""
        answered = [turn for turn in self.turns if turn.assistant is not None]
        last = answered[-2:] if answered and answered[-1].closing else answered[-1:]
        return "\n".join(turn.assistant or "" for turn in last)

    @property
    def missed_its_faults(self) -> bool:
        """The agent never made a call that the scenario would have broken, so nothing was put to the test."""
        return bool(self.scenario.faults) and not any(call.injected for call in self.tool_calls)

    def why_cut_short(self, *, fell_short: bool) -> str:
        """Why the case is a skip, if the lab stood in the agent's way. A withheld call rules out a pass too."""
        if self.owner not in (None, "agent"):
            return ""
        return " ".join(self.unapproved or (self.unserved if fell_short else []))

    def breakdown(self) -> Outcome | None:
        """The case's outcome if the conversation broke off. None means that it ran its course and can be judged."""
        if self.owner is None:
            return None
        status = _STATUS_BY_OWNER.get(self.owner, "harness_error")
        return Outcome(status=status, owner=self.owner, detail=self.detail or self.status, duration_ms=self.duration_ms)

    @classmethod
    def from_events(cls, events: list[ConversationEvent]) -> Self:
        """Reads our logs and Ghostlab's. Raises ValueError for one that is not a conversation's."""
        last = {event.type: event.data for event in events}
        if "run_started" not in last:
            raise ValueError("it has no `run_started` event")
        started = last["run_started"]
        finished = last.get("run_finished", {"status": "backend_unavailable", "detail": "the log ends in mid-run"})
        status = finished.get("status", "")
        target = started.get("target") or {}
        return cls.model_validate(
            {key: finished[key] for key in _CLOSING_KEYS if key in finished}
            | {key: started[key] for key in ("run_id", "scenario", "persona", "models") if key in started}
            | {
                "target_id": target.get("id", ""),
                "target_type": target["transport"] if target.get("transport") in ("skill", "agent") else "mcp",
                "status": "backend_unavailable" if status == "user_emulator_failed" else status,
                "owner": finished.get("owner", _USUAL_OWNER.get(status)),
                "turns": _turns_in(events),
                "end_state": [event.data for event in events if event.type == "state_checked"],
            }
        )


def _turns_in(events: list[ConversationEvent]) -> list[JsonObject]:
    turns: list[JsonObject] = []
    for event in events:
        if event.type == "user_message":
            said = {"user": event.data.get("content", ""), "closing": event.data.get("closing", False)}
            turns.append(said | {"number": len(turns) + 1, "widget_events": []})
        elif event.type.startswith("widget") and turns:
            turns[-1]["widget_events"].append({"type": event.type, **event.data})
        elif event.type == "aut_result" and turns:
            lists = ("tool_calls", "builtin_calls", "claimed_calls", "asides", "skills_loaded")
            turns[-1] |= {key: event.data.get(key) or [] for key in lists} | {"assistant": event.data.get("output", "")}
    return turns


def transcript_of(turns: Iterable[Turn]) -> list[TranscriptMessage]:
    messages = []
    for turn in turns:
        messages.append(TranscriptMessage(role="user", content=turn.user))
        if turn.assistant is not None:
            messages.append(TranscriptMessage(role="assistant", content=turn.assistant))
    return messages


def tool_call_summary(calls: list[ToolCall]) -> JsonObject:
    return {
        "total": len(calls),
        "by_tool": dict(Counter(call.label for call in calls)),
        "by_status": dict(Counter(call.status for call in calls)),
        "by_failure_cause": dict(Counter(call.failure_cause for call in calls if call.failure_cause)),
    }


def run_name(*parts: str) -> str:
    """A run folder's name. Each part is cut in bytes, of which a file name may have 255."""
    cut = (re.sub(r"[^\w.-]+", "-", part).encode()[:90].decode(errors="ignore") for part in parts)
    return "-".join([folder_timestamp(), *cut])
