"""The Markdown that `ghostlab compare` writes."""

from ghostlab_formats.reports.comparison import ChangeKind, Comparison, PairedTest
from ghostlab_formats.text import markdown as md
from ghostlab_formats.text.wording import count, percent
from ghostlab_reporting.pages.results import usage_table

_TITLES: dict[ChangeKind, str] = {
    "regression": "Regressions",
    "lost": "No longer executed or judged",
    "fix": "Fixes",
    "noise": "Drops within noise",
    "change": "Other changes",
    "added": "Added",
}


def comparison_page(comparison: Comparison) -> str:
    facts = [md.line("Base:", md.code(comparison.base)), md.line("Candidate:", md.code(comparison.candidate))]
    return md.page(
        "Comparison",
        f"**{_headline(comparison)}**",
        md.bullets([*facts, f"Executed in both: {count(comparison.compared, 'case')}"]),
        _noise(comparison.paired_test) if comparison.paired_test else "",
        *(md.section(title, _changes(comparison, kind)) for kind, title in _TITLES.items()),
        md.section("Model usage of the base", usage_table(comparison.base_usage)),
        md.section("Model usage of the candidate", usage_table(comparison.candidate_usage)),
    )


def _headline(comparison: Comparison) -> str:
    if comparison.passed:
        ungraded = f" Of {count(comparison.ungraded, 'ungraded case')}, only the finishing was compared."
        return "No regression." + ungraded * bool(comparison.ungraded)
    if not comparison.compared:
        return "No case was executed in both runs, and nothing compared is never a pass."
    regressions, lost = len(comparison.of_kind("regression")), len(comparison.of_kind("lost"))
    return count(regressions, "regression") + (
        f", and {count(lost, 'case')} no longer executed or judged." if lost else "."
    )


def _noise(test: PairedTest) -> str:
    scores = f"The mean score went from {percent(test.base_score)} to {percent(test.candidate_score)}."
    if test.candidate_score >= test.base_score:
        return scores
    finding = "more than noise" if test.significant else "within noise"
    return f"{scores} The drop is {finding} (p = {test.p_value:.4f}, paired by case)."


def _changes(comparison: Comparison, kind: ChangeKind) -> str:
    rows = [(each.case, each.base, each.candidate, each.detail) for each in comparison.of_kind(kind)]
    return md.table(["Case", "Base", "Candidate", "Detail"], rows)
