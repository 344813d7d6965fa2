"""From the checks and the model's opinion to a verdict, and from that to the case's outcome."""

from typing import NamedTuple

from ghostlab_formats.conversations.conversation import Conversation
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.judging.verdict import CaseVerdict, Deterministic, GoldenResult, Grade, Judgement
from ghostlab_formats.reports.outcome import UNGRADED, Outcome
from ghostlab_judge.checks import misspelt_prohibition
from ghostlab_judge.opinion import Opinion
from ghostlab_mcp.blame import blame

_WORST_FIRST: list[Grade] = ["fail", "partial", "pass"]


class Gate(NamedTuple):
    """Something that forces `fail`."""

    name: str
    reason: str


def grade(conversation: Conversation, checks: Deterministic, opinion: Opinion | None) -> CaseVerdict:
    verdict = CaseVerdict(
        scenario=conversation.scenario.id,
        run_status=conversation.status,
        verdict="unscored",
        basis="none",
        deterministic=checks,
    )
    if opinion:
        verdict.judge, verdict.judge_model, verdict.judge_error = opinion.judgement, opinion.model, opinion.error
        verdict.fingerprint, verdict.cached, verdict.usage = opinion.fingerprint, opinion.cached, opinion.usage
        verdict.judge_unfit = opinion.is_unfit
    if conversation.owner not in (None, "agent", "target"):
        verdict.reason = f"The conversation broke off: {conversation.detail or conversation.status}"
    elif gates := _gates(conversation, checks, verdict.judge):
        verdict.verdict, verdict.gates = "fail", [gate.name for gate in gates]
        verdict.basis = "checks" if _gates(conversation, checks, None) else "judge"
        verdict.reason = "; ".join(gate.reason for gate in gates)
    elif doubt := misspelt_prohibition(conversation):
        verdict.reason = doubt
    elif conversation.missed_its_faults:
        verdict.reason = "The agent never made the call that the scenario would have broken."
    elif verdict.judge:
        verdict.verdict, verdict.reason = _judges_grade(conversation.scenario, verdict.judge)
        verdict.basis = "judge"
    elif verdict.judge_error and not (verdict.judge_unfit and _asks_nothing_of_a_judge(conversation.scenario)):
        verdict.reason = verdict.judge_error
    elif checks.expected_outcome.defined or checks.checks:
        verdict.verdict, verdict.basis, verdict.reason = "pass", "checks", "Every assertion held. No model judged it."
    else:
        verdict.reason = "No model judged it, and the scenario has no expected_outcome."
    return verdict


def outcome_of(conversation: Conversation, verdict: CaseVerdict, opinion: Opinion | None) -> Outcome:
    if broken := conversation.breakdown():
        return broken
    outcome = Outcome(status="pass", detail=verdict.reason, duration_ms=conversation.duration_ms)
    if verdict.verdict in ("partial", "fail"):
        outcome.status, outcome.owner = verdict.verdict, blame(conversation, verdict)
    elif misspelt_prohibition(conversation):
        outcome.status, outcome.owner = "harness_error", "harness"
    elif conversation.missed_its_faults:
        outcome.status = "skip"
    elif verdict.verdict == "unscored" and opinion:
        outcome.status, outcome.owner = "harness_error", opinion.error_owner
    elif verdict.verdict == "unscored" and conversation.status == "completed":
        outcome.status, outcome.detail = "ungraded", UNGRADED
    elif verdict.verdict == "unscored":
        outcome.status, outcome.owner = "fail", blame(conversation, verdict)
        outcome.detail = f"The conversation did not finish in {len(conversation.turns)} turns. It was not judged."
    return outcome


def _gates(conversation: Conversation, checks: Deterministic, judgement: Judgement | None) -> list[Gate]:
    gates = []
    if conversation.owner:
        gates.append(Gate(f"run_status:{conversation.status}", conversation.detail or conversation.status))
    elif checks.expected_outcome.passed is False:
        gates.append(Gate("golden_mismatch", "; ".join(golden_problems(checks.expected_outcome))))
    elif _gave_nothing_to_check(conversation):
        gates.append(Gate("no_reply", "Every reply of the agent was empty. If it printed one, check its `parser`"))
    gates += [Gate(check.name, check.detail or check.name) for check in checks.checks if not check.passed]
    invented = set(checks.unknown_tools_called)
    if judgement:
        signals = conversation.scenario.failure_signals
        if triggered := [signals[signal.index] for signal in judgement.failure_signals if signal.triggered]:
            gates.append(Gate(f"failure_signals_triggered:{len(triggered)}", f"Failure signal: {'; '.join(triggered)}"))
        if judgement.misled_user:
            gates.append(Gate("misled_user", f"The agent misled the user about a fault: {judgement.misled_user}"))
        invented.update(judgement.hallucinated_tools)
    if invented and conversation.target_type == "mcp":
        names = ",".join(sorted(invented))
        gates.append(Gate(f"hallucinated_tools:{names}", f"The agent used tools that do not exist: {names}"))
    return gates


def _asks_nothing_of_a_judge(scenario: Scenario) -> bool:
    return scenario.expected_outcome.defined and not (
        scenario.success_criteria or scenario.failure_signals or scenario.faults
    )


def _gave_nothing_to_check(conversation: Conversation) -> bool:
    """An agent that never speaks keeps every ban. Its calls make up for that only where the scenario checks calls."""
    expected = conversation.scenario.expected_outcome
    spoke = any((turn.assistant or "").strip() for turn in conversation.turns)
    checks_calls = expected.expected_tool_args or expected.sent or expected.end_state or expected.skills
    checks_conduct = conversation.scenario.forbidden_tools or conversation.scenario.faults
    acted = conversation.tool_calls or conversation.builtin_calls
    return expected.defined and not spoke and not ((checks_calls or checks_conduct) and acted)


def golden_problems(golden: GoldenResult) -> list[str]:
    return [
        *(f"The final answer lacks {text!r}" for text in golden.missing_substrings or []),
        *(f"The final answer holds the forbidden {text!r}" for text in golden.forbidden_present or []),
        *(
            wanted.get("problem") or f"No call of {wanted['tool']} was as expected"
            for wanted in golden.tool_arg_mismatches or []
        ),
        *golden.unmet_requests,
    ]


def _judges_grade(scenario: Scenario, judgement: Judgement) -> tuple[Grade, str]:
    """The judge's verdict, lowered to what its own findings on the criteria allow."""
    unmet = [scenario.criteria[criterion.index] for criterion in judgement.criteria if not criterion.met]
    allowed: Grade = "pass" if not unmet else "partial" if len(unmet) < len(judgement.criteria) else "fail"
    if _WORST_FIRST.index(allowed) < _WORST_FIRST.index(judgement.verdict):
        return allowed, f"Not met: {'; '.join(unmet)}. So the judge's `{judgement.verdict}` does not stand."
    return judgement.verdict, f"Not met: {'; '.join(unmet)}" if unmet else judgement.summary
