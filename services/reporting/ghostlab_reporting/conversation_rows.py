"""Turns a conversation, and what the judge made of it, into a case's row."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ghostlab_formats.agents.models import Usage
from ghostlab_formats.checks.finding_kinds.behaviour import SERVER_CRASHED
from ghostlab_formats.checks.findings import Finding, distinct, tool_place
from ghostlab_formats.conversations.conversation import Conversation, ToolCall
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.judging.verdict import CaseVerdict, GoldenResult
from ghostlab_formats.reports.outcome import UNGRADED, Outcome, Status
from ghostlab_formats.reports.results import (
    LONGEST_EXCERPT,
    CaseCall,
    CaseResult,
    ConversationSummary,
    JudgedItem,
    MessageExcerpt,
    SkipReason,
    excerpt,
)
from ghostlab_formats.reports.scorecard import RunContents
from ghostlab_mcp.blame import blame, gave_no_answer
from ghostlab_reporting.widget_events import in_words
from ghostlab_wire.v1.reporting import RecordConversationRequest

Shorten = Callable[[str], str]

ROOM_FOR_MESSAGES = 50_000
"""In characters, for one conversation. The dashboard can search only what its row holds."""


def conversation_row(request: RecordConversationRequest) -> CaseResult:
    conversation = request.conversation
    run = RunContents(conversation=conversation, verdict=request.verdict, critique=request.critique)
    outcome = request.outcome or _skipped_if_cut_short(conversation, _outcome(conversation, request.verdict))
    findings = [*crashes_in(conversation), *conversation.findings]
    if findings and outcome.status in ("pass", "partial", "ungraded", "skip"):
        first = findings[0]
        status: Status = "error" if first.kind == SERVER_CRASHED.name else "fail"
        outcome = Outcome(status=status, owner="target", detail=f"{first.place}: {first.message}")
    return CaseResult.of(
        request.ref,
        outcome.status,
        kind="conversational",
        owner=outcome.owner,
        skip_reason=_why_skipped(conversation) if outcome.status == "skip" else None,
        title=request.title or conversation.scenario.title,
        detail=excerpt(outcome.detail),
        duration_ms=outcome.duration_ms or conversation.duration_ms,
        findings=findings,
        artifacts=_artifacts(request),
        calls=_calls(conversation, excerpt),
        conversation=_summary(run).model_copy(update={"scripted": request.scripted}),
        usage=_usage(run) | request.usage,
        sandbox=request.sandbox,
    )


def with_run_folder(row: CaseResult, run: RunContents, shorten: Shorten | None = None) -> CaseResult:
    """The row with the evidence of its folder, which Ghostlab's rows lack and a later `evaluate` adds to."""
    summary = _summary(run, shorten)
    summary.scripted = bool(row.conversation and row.conversation.scripted)
    calls = _calls(run.conversation, shorten or excerpt)
    return row.model_copy(update={"calls": calls, "conversation": summary, "usage": row.usage | _usage(run)})


def crashes_in(conversation: Conversation) -> list[Finding]:
    """They count against a server under test, however well the agent coped."""
    fatal = [call for call in conversation.tool_calls if call.server_died and conversation.target_type == "mcp"]
    return distinct(
        SERVER_CRASHED.at(tool_place(call.tool), f"With {_payload(call.arguments, excerpt)}: {call.failure_detail}")
        for call in fatal
    )


def _usage(run: RunContents) -> dict[str, Usage]:
    judge = sum((document.usage for document in (run.verdict, run.critique) if document), Usage())
    return {role: usage for role, usage in (run.conversation.usage | {"judge": judge}).items() if usage.requests}


def _calls(conversation: Conversation, shorten: Shorten) -> list[CaseCall]:
    return [_call(call, turn.number, shorten) for turn in conversation.turns for call in turn.tool_calls]


def _summary(run: RunContents, shorten: Shorten | None = None) -> ConversationSummary:
    conversation, verdict = run.conversation, run.verdict
    scenario = conversation.scenario
    return ConversationSummary(
        status=conversation.status,
        scenario=scenario.id,
        intent=scenario.intent,
        goal=scenario.goal,
        persona=conversation.persona.id if conversation.persona else "",
        turns=len(conversation.turns),
        messages=list(_messages(conversation, shorten or _shortener(conversation))),
        verdict=verdict.verdict if verdict else None,
        gates=verdict.gates if verdict else [],
        summary=(verdict.judge.summary if verdict.judge else verdict.reason) if verdict else "",
        judge_error=excerpt(verdict.judge_error or "") if verdict else "",
        judged=list(_judged(verdict, scenario)) if verdict else [],
        critique=run.critique.critique if run.critique else None,
        tools=list(dict.fromkeys(str(tool["name"]) for tool in conversation.tools if "name" in tool)),
        judge_model=(verdict.judge_model or "") if verdict else "",
    )


def _shortener(conversation: Conversation) -> Shorten:
    """The messages that are long share the room."""
    long = sum(len(message.content) > LONGEST_EXCERPT for message in _messages(conversation, str))
    return partial(excerpt, limit=max(LONGEST_EXCERPT, ROOM_FOR_MESSAGES // max(long, 1)))


def _outcome(conversation: Conversation, verdict: CaseVerdict | None) -> Outcome:
    if breakdown := conversation.breakdown():
        return breakdown
    if verdict:
        if verdict.verdict == "unscored":
            return Outcome(status="harness_error", owner="judge", detail=verdict.judge_error or verdict.reason)
        return Outcome(
            status=verdict.verdict,
            owner=None if verdict.verdict == "pass" else blame(conversation, verdict),
            detail=verdict.reason,
        )
    if conversation.status == "completed":
        return Outcome(status="ungraded", detail=UNGRADED)
    return Outcome(status="fail", owner=blame(conversation, None), detail=conversation.status)


def _skipped_if_cut_short(conversation: Conversation, outcome: Outcome) -> Outcome:
    why = conversation.why_cut_short(fell_short=outcome.status in ("partial", "fail"))
    return Outcome(status="skip", detail=why) if why else outcome


def _why_skipped(conversation: Conversation) -> SkipReason:
    if conversation.status == "budget_exceeded":
        return "stopped"
    if conversation.unapproved:
        return "needs_approval"
    return "unavailable" if conversation.unserved else "not_applicable"


def _artifacts(request: RecordConversationRequest) -> dict[str, str]:
    if not request.run_dir:
        return {}
    files = {"report": "report.md"}
    files |= {"verdict": "verdict.json"} if request.verdict else {}
    files |= {"critique": "critique.json"} if request.critique else {}
    return {"run_dir": request.run_dir} | {name: f"{request.run_dir}/{file}" for name, file in files.items()}


def _call(call: ToolCall, turn: int, shorten: Shorten) -> CaseCall:
    return CaseCall(
        tool=call.tool,
        server=call.server,
        turn=turn,
        failed=call.unanswered or gave_no_answer(call),
        expected_failure=call.injected is not None or call.unanswered or call.failure_cause == "permission_denied",
        duration_ms=call.duration_ms,
        arguments=_payload(call.arguments, shorten),
        result=_payload(call.answer, shorten),
        cause=f"injected {call.injected}" if call.injected else call.failure_cause or "",
        upstream=call.upstream,
    )


def _payload(value: Any, shorten: Shorten) -> str:
    if value is None:
        return ""
    return shorten(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _messages(conversation: Conversation, shorten: Shorten) -> Iterator[MessageExcerpt]:
    for turn in conversation.turns:
        yield MessageExcerpt(role="user", content=_payload(turn.user, shorten), turn=turn.number)
        for text in turn.asides:
            yield MessageExcerpt(role="assistant", content=shorten(text), turn=turn.number)
        if turn.assistant is not None:
            yield MessageExcerpt(role="assistant", content=_payload(turn.assistant, shorten), turn=turn.number)
        for event in turn.widget_events:
            yield MessageExcerpt(role="widget", content=shorten(in_words(event)), turn=turn.number)


def _judged(verdict: CaseVerdict, scenario: Scenario) -> Iterator[JudgedItem]:
    yield from _golden(verdict.deterministic.expected_outcome)
    for check in verdict.deterministic.checks:
        yield JudgedItem(kind="check", text=check.name, ok=check.passed, evidence=check.detail)
    if verdict.judge is None:
        return
    criteria, signals = dict(enumerate(scenario.criteria)), dict(enumerate(scenario.failure_signals))
    for criterion in verdict.judge.criteria:
        text = criteria.get(criterion.index, f"Criterion {criterion.index}")
        yield JudgedItem(
            kind="criterion", text=text, ok=criterion.met, evidence=criterion.quotations, reason=criterion.reason
        )
    for signal in verdict.judge.failure_signals:
        text = signals.get(signal.index, f"Signal {signal.index}")
        yield JudgedItem(
            kind="failure_signal", text=text, ok=not signal.triggered, evidence=signal.evidence, reason=signal.reason
        )


def _golden(golden: GoldenResult) -> Iterator[JudgedItem]:
    if golden.defined:
        mismatches = [
            *(f"missing: {text}" for text in golden.missing_substrings or []),
            *(f"forbidden, yet present: {text}" for text in golden.forbidden_present or []),
            *(f"no such call: {json.dumps(call, ensure_ascii=False)}" for call in golden.tool_arg_mismatches or []),
            *golden.unmet_requests,
        ]
        yield JudgedItem(kind="golden", text="Expected outcome", ok=bool(golden.passed), evidence="; ".join(mismatches))
