"""verdict.md and critique.md."""

from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.judging.critique import Critique
from ghostlab_formats.judging.verdict import CaseVerdict, Deterministic, Judgement
from ghostlab_formats.text import markdown as md
from ghostlab_judge.grading import golden_problems


def verdict_page(verdict: CaseVerdict, scenario: Scenario) -> str:
    facts = [f"Conversation: {verdict.run_status}"]
    if verdict.gates:
        facts.append(f"Gates: {', '.join(verdict.gates)}")
    if verdict.judge_model:
        facts.append(f"Judge: {verdict.judge_model} ({'cached' if verdict.cached else verdict.usage})")
    if verdict.judge_error:
        facts.append(f"The judge gave no answer: {verdict.judge_error}")
    return md.page(
        f"{scenario.title or scenario.id}: {verdict.verdict}",
        md.escape(verdict.reason),
        md.bullets(facts),
        md.section("Checks", md.bullets(_check_lines(verdict.deterministic))),
        *(_judgement_sections(verdict.judge, scenario) if verdict.judge else []),
    )


def critique_page(critique: Critique) -> str:
    assessment = critique.critique
    return md.page(
        f"Tool critique: {critique.scenario}",
        "" if assessment.overall_score is None else f"Overall: {assessment.overall_score:g} of 5.",
        md.escape(assessment.overall_notes),
        md.section("Change first", md.bullets(assessment.top_recommendations)),
        *(
            md.section(
                tool.name,
                f"Name: {tool.name_clarity:g} of 5. Description: {tool.description_quality}. "
                f"Errors: {tool.error_quality}.",
                md.bullets([*tool.param_issues, *tool.suggestions]),
            )
            for tool in assessment.tools
        ),
    )


def _check_lines(checks: Deterministic) -> list[str]:
    lines = [
        f"Tool calls: {checks.efficiency.total_calls}, of which {checks.efficiency.redundant_calls} repeat another"
    ]
    if checks.tool_failures:
        lines.append(f"Failed calls: {', '.join(checks.tool_failures)}")
    if checks.exercises_expected:
        missing = f" (not called: {', '.join(checks.exercises_missing)})" if checks.exercises_missing else ""
        lines.append(f"Expected tools called: {checks.coverage}{missing}")
    if checks.expected_outcome.defined:
        lines += golden_problems(checks.expected_outcome) or ["Every assertion of expected_outcome held"]
    return lines + [f"{check.name}: {'held' if check.passed else 'failed'}. {check.detail}" for check in checks.checks]


def _judgement_sections(judgement: Judgement, scenario: Scenario) -> list[str]:
    criteria = [
        (scenario.criteria[result.index], _yes_or_no(result.met), result.quotations, result.reason)
        for result in judgement.criteria
    ]
    signals = [
        (scenario.failure_signals[result.index], _yes_or_no(result.triggered), result.evidence, result.reason)
        for result in judgement.failure_signals
    ]
    return [
        md.section("Criteria", md.table(["Criterion", "Met", "Evidence", "Reason"], criteria)),
        md.section("Failure signals", md.table(["Signal", "Triggered", "Evidence", "Reason"], signals)),
        md.section("Rubric", md.table(["Aspect", "Out of 5"], judgement.rubric or [])),
        md.section("The judge's summary", md.escape(judgement.summary)),
    ]


def _yes_or_no(value: bool) -> str:
    return "yes" if value else "no"
