"""What must be read together with a pass rate."""

from collections.abc import Sequence

from ghostlab_formats.reports.results import CaseResult
from ghostlab_formats.text.wording import count, gist


def rate_notes(rows: Sequence[CaseResult]) -> list[str]:
    notes = []
    calls = [call for row in rows if row.conversation for call in row.calls if not call.expected_failure]
    if failed := sum(call.failed for call in calls):
        notes.append(f"{failed:,} of {count(len(calls), 'tool call')} in conversations failed.")
    if errors := [row.conversation.judge_error for row in rows if row.conversation and row.conversation.judge_error]:
        notes.append(f"The judge gave no verdict on {count(len(errors), 'conversation')}: {gist(errors[0])}")
    return notes
