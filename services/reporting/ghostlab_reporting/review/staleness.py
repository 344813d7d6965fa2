"""Whether the results, the contract and the plan are about the target as it is now."""

from collections.abc import Iterator

from ghostlab_formats.text.wording import some
from ghostlab_reporting.review.evidence import RunEvidence


def outdated(evidence: RunEvidence) -> Iterator[str]:
    """A tool that is newer than either was not checked, and no filter of the run chose that."""
    yield from evidence.basis.outdated_by
    contract, plan = evidence.basis.contract, evidence.basis.plan
    if contract is None or evidence.filters.cases:
        return
    known = contract.tools_by_name()
    # A shared server may offer more tools once the first attempt has used it.
    listed = (name for row in evidence.rows if row.attempt == 1 for name in row.listed_tools)
    if undiscovered := [name for name in listed if name not in known]:
        yield f"The contract is older than the tools {some(undiscovered)}. Run `ghostlab discover` and `ghostlab plan`."
    elif plan and (unplanned := plan.unknown_among(known)):
        yield f"The plan is older than the tools {some(unplanned)}. Run `ghostlab plan`."
    elif _schemas_changed(evidence):
        yield "The tools' schemas have changed since these results were made. Run `ghostlab plan` and `ghostlab test`."


def _schemas_changed(evidence: RunEvidence) -> bool:
    tested = evidence.results.fingerprint.get("schemas") if evidence.results else None
    return bool(tested and evidence.basis.schemas) and tested != evidence.basis.schemas
