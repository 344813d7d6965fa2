"""A run's spans, by trace and as an indented tree."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from ghostlab._internal.records.runs import read_spans
from ghostlab_formats.reports.trace import Span


def read_traces(path: Path) -> dict[str, list[Span]]:
    """From a spans.jsonl, in which a span may be repeated."""
    traces: defaultdict[str, list[Span]] = defaultdict(list)
    for span in {(span.trace_id, span.span_id): span for span in read_spans(path)}.values():
        traces[span.trace_id].append(span)
    return dict(traces)


def tree_lines(trace: list[Span]) -> list[str]:
    known = {span.span_id for span in trace}
    children: defaultdict[str, list[Span]] = defaultdict(list)
    for span in sorted(trace, key=lambda span: span.start_ns):
        # A worker that was killed never ended its span, but its children are still worth showing.
        children[span.parent_id if span.parent_id in known else ""].append(span)

    def branch(parent: str, indent: str) -> Iterator[tuple[str, Span]]:
        for span in children[parent]:
            last = span is children[parent][-1]
            fork, stem = ("", "") if not parent else ("└─ ", "   ") if last else ("├─ ", "│  ")
            yield f"{indent}{fork}{' '.join(span.name.split())}", span
            yield from branch(span.span_id, indent + stem)

    rows = list(branch("", ""))
    width = max((len(label) for label, _ in rows), default=0)
    return [
        f"{label.ljust(width)}  {span.service:<14} {span.duration_ms:>9,.1f} ms  {span.error}".rstrip()
        for label, span in rows
    ]
