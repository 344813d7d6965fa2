"""How a run ended that has one of reporting's responses as its own."""

from ghostlab_wire.messages import Conclusion
from ghostlab_wire.v1.reporting import ReportRunResponse, ReviewRunResponse, SummarizeDatasetResponse


def by_readiness(response: ReportRunResponse | ReviewRunResponse) -> Conclusion:
    return Conclusion(response.readiness.verdict, passed=response.readiness.verdict == "ready")


def by_totals(response: SummarizeDatasetResponse) -> Conclusion:
    totals = response.summary.totals
    passed = 0 < totals["pass"] == sum(totals.values())
    if 0 < totals.get("ungraded", 0) == sum(totals.values()) - totals["pass"]:
        return Conclusion("ungraded", passed=False)
    return Conclusion("passed" if passed else "failed", passed)
