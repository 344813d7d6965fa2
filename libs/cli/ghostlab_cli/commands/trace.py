"""Show a run's spans, or one case's, as a tree."""

from pathlib import Path
from typing import Annotated

import typer

from ghostlab.runs.traces import read_traces, tree_lines
from ghostlab_cli.terminal import say
from ghostlab_formats.errors import UsageError
from ghostlab_formats.reports.trace import SPANS_FILE, Span
from ghostlab_formats.text.spelling import nearest

_CASES_NAMED = 20


def command(
    run_dir: Annotated[Path, typer.Argument(help=f"A run's folder, with {SPANS_FILE} in it.")],
    case: Annotated[str | None, typer.Argument(help="A case's id. Without it: the run's own trace.")] = None,
) -> None:
    """Needs no collector: the spans are saved with each run."""
    traces = _traces_in(run_dir)
    cases = {trace_id: span.case for trace_id, spans in traces.items() for span in spans if span.starts_a_case}
    shown = [trace_id for trace_id in traces if cases.get(trace_id) == case]
    names = list(dict.fromkeys(cases.values()))
    if case is not None and not shown:
        near = nearest(case, names)
        raise UsageError(f"{run_dir} has no trace of a case {case!r}." + (f" Did you mean {near!r}?" if near else ""))
    for trace_id in shown:
        say("\n".join([f"trace {trace_id}", *tree_lines(traces[trace_id]), ""]))
    if case is None and names:
        more = f", and {len(names) - _CASES_NAMED} more" if len(names) > _CASES_NAMED else ""
        say(f"Each case has a trace of its own: {', '.join(names[:_CASES_NAMED])}{more}.")


def _traces_in(run_dir: Path) -> dict[str, list[Span]]:
    path = run_dir if run_dir.is_file() else run_dir / SPANS_FILE
    if not path.is_file():
        raise UsageError(f"{run_dir} has no {SPANS_FILE}. Give the folder of one run, as its command printed it.")
    if not (traces := read_traces(path)):
        raise UsageError(f"{path} holds no spans.")
    return traces
