"""The data from which the page's script draws each case."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.document import JsonObject
from ghostlab_formats.reports.results import CaseResult, excerpt
from ghostlab_formats.reports.run_record import RunRecord
from ghostlab_formats.reports.trace import Span
from ghostlab_formats.text.markdown import visible
from ghostlab_formats.text.wording import STATUS_WORDS, blame, duration, gist, sandbox_line
from ghostlab_reporting.dashboard.story import story
from ghostlab_reporting.tally import worst_first

MOST_SPANS = 100
MOST_CALLS = 200


def drawn_cases(record: RunRecord) -> Iterator[JsonObject]:
    traces = defaultdict(list)
    for span in record.spans:
        traces[span.trace_id].append(span)
    return (_case(row, traces.get(row.trace_id, [])) for row in worst_first(record.results.results))


def shared_data(record: RunRecord) -> JsonObject:
    return {
        "images": {visible(path): image for path, image in record.images.items()},
        "statusWords": STATUS_WORDS,
        "repeated": any(row.attempt > 1 for row in record.results.results),
    }


def frames_text(finding: Finding) -> str:
    arrows = {"sent": "→", "received": "←"}
    return "\n".join(
        f"{arrows.get(str(frame.get('direction')), '·')} "
        + excerpt(json.dumps(frame.get("message", frame), ensure_ascii=False), 1000)
        for frame in finding.frames
    )


def _case(row: CaseResult, spans: Sequence[Span]) -> JsonObject:
    # Failed calls are the last to be left out.
    kept = set(sorted(range(len(row.calls)), key=lambda index: not row.calls[index].failed)[:MOST_CALLS])
    evidence = {
        "status": row.shown_status,
        "blame": row.owner and blame(row.owner),
        "time": duration(row.duration_ms),
        "gist": gist(row.detail or row.title),
        "accepted": row.accepted,
        "findings": list(map(_finding, row.findings)),
        "calls": [
            row.calls[index].to_data() | {"time": duration(row.calls[index].duration_ms)} for index in sorted(kept)
        ],
        "moreCalls": len(row.calls) - len(kept),
        "screenshots": [{"label": picture.label, "path": picture.path} for picture in row.pictures],
        "usage": {role: str(spent) for role, spent in row.usage.items()},
        "sandbox": row.sandbox and sandbox_line(row.sandbox),
        "spans": _waterfall(spans),
        "moreSpans": max(len(spans) - MOST_SPANS, 0),
    }
    plain = row.model_dump(mode="json", exclude=set(evidence))
    return plain | {"suite": row.suite or "cases"} | {key: value for key, value in evidence.items() if value}


def _finding(finding: Finding) -> JsonObject:
    fields = finding.model_dump(include={"kind", "severity", "place", "pointer", "message", "fix", "reproduce"})
    return fields | {"frames": frames_text(finding), "story": story(finding)}


def _waterfall(spans: Sequence[Span]) -> list[list[object]]:
    """For each span: depth, service, name, start and length in percent, duration, and error."""
    if not spans:
        return []
    start = min(span.start_ns for span in spans)
    percent = max(max(span.end_ns for span in spans) - start, 1) / 100
    return [
        [
            depth,
            span.service,
            span.name,
            round((span.start_ns - start) / percent, 1),
            round((span.end_ns - span.start_ns) / percent, 1),
            duration(span.duration_ms),
            span.error,
        ]
        for depth, span in _tree(spans)
    ][:MOST_SPANS]


def _tree(spans: Sequence[Span]) -> Iterator[tuple[int, Span]]:
    by_id = {span.span_id: span for span in spans}
    children = defaultdict(list)
    for span in sorted(by_id.values(), key=lambda each: -each.start_ns):
        children[span.parent_id if span.parent_id in by_id else None].append(span)
    stack = [(0, root) for root in children[None]]
    while stack:
        depth, span = stack.pop()
        yield depth, span
        stack += [(depth + 1, child) for child in children[span.span_id]]
