"""Rolls up what the judge's critiques say of the tools."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from ghostlab_formats.judging.critique import Assessment
from ghostlab_formats.reports.readiness import McpFeedback, ToolFeedback
from ghostlab_formats.reports.statistics import mean

MOST_RECOMMENDATIONS = 10


def mcp_feedback(critiques: Sequence[Assessment]) -> McpFeedback | None:
    if not critiques:
        return None
    by_tool = defaultdict(list)
    for critique in critiques:
        for tool in critique.tools:
            by_tool[tool.name].append(tool)
    per_tool = [
        ToolFeedback(
            tool=name,
            avg_name_clarity=mean([each.name_clarity for each in opinions], places=2),
            suggestions=list(recurring(text for each in opinions for text in each.suggestions)),
        )
        for name, opinions in by_tool.items()
    ]
    return McpFeedback(
        runs_critiqued=len(critiques),
        avg_overall_score=average_score(critiques),
        top_recommendations=list(recommendations(critiques))[:MOST_RECOMMENDATIONS],
        per_tool=sorted(per_tool, key=lambda each: (each.avg_name_clarity, each.tool)),
    )


def average_score(critiques: Iterable[Assessment]) -> float | None:
    return mean([each.overall_score for each in critiques if each.overall_score is not None], places=2)


def recommendations(critiques: Iterable[Assessment]) -> dict[str, int]:
    return recurring(text for critique in critiques for text in critique.top_recommendations)


def recurring(texts: Iterable[str]) -> dict[str, int]:
    """How often each sentence was said, most often first, whatever its case, spacing and full stop."""
    spelling: dict[str, str] = {}
    said = Counter(spelling.setdefault(" ".join(text.casefold().split()).rstrip("."), text) for text in texts)
    return dict(said.most_common())
