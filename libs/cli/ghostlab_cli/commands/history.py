"""Show pass rate, cost and flaky cases over time."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich.cells import cell_len, set_cell_size

from ghostlab.jobs.job import Job, find_job
from ghostlab.runs.history import read_history
from ghostlab_cli.options import DbOption, JobOption, JsonOption, SpecOption
from ghostlab_cli.output import print_json
from ghostlab_cli.terminal import say
from ghostlab_formats.reports.history import History, HistoryStep, Inspection, RunPoint
from ghostlab_formats.text.wording import dollars, percent

_SIGNS = {"pass": ".", "fail": "F", "mixed": "~"}


def command(
    spec: SpecOption = None,
    job: JobOption = None,
    db: DbOption = None,
    limit: Annotated[int, typer.Option("--limit", min=1, max=10_000, help="How many of the latest runs.")] = 20,
    as_json: JsonOption = False,
) -> None:
    """With a job, the runs of that job. With only a database, those of every target in it."""
    history, database = read_history(db, _job(spec, job, db), limit)
    if as_json:
        print_json(history.to_data())
    elif history.runs or history.inspections or history.steps:
        _show(history)
    else:
        say(f"{database} holds no runs. `ghostlab test` records each of its own, and `check` does with --db.")


def _job(spec: Path | None, job: str | None, db: str | None) -> Job | None:
    here = not db and any(Path(name).is_file() for name in ("job.yaml", "ghostlab.yaml"))
    return find_job(spec, job) if spec or job or here else None


def _show(history: History) -> None:
    columns = [
        "Finished (UTC)",
        "Target",
        "Verdict",
        "Passed",
        "Rate",
        "95% interval",
        "Flaky",
        "Tokens",
        "Cost",
        "Filter",
    ]
    _table("Runs", columns, map(_run, history.runs))
    cases = [
        (
            case.target,
            f"{case.case}@{case.host}",
            "flaky" if case.flaky else "changed",
            "".join(map(_SIGNS.__getitem__, case.outcomes)),
        )
        for case in history.unstable_cases
    ]
    _table("Unstable cases (oldest first: . passed, F failed, ~ both)", ["Target", "Case", "Kind", "Outcomes"], cases)
    columns = ["First seen (UTC)", "Target", "Server", "Tools", "Errors", "Warnings", "Fingerprint"]
    _table("Versions of the definitions", columns, map(_inspection, history.inspections))
    _table("Other steps", ["Finished (UTC)", "Command", "Outcome", "Tokens", "Cost", "Path"], map(_step, history.steps))


def _run(run: RunPoint) -> Sequence[str]:
    return (
        _minute(run.finished_at),
        run.target,
        run.verdict or "-",
        f"{run.passed:,}/{run.executed:,}",
        percent(run.pass_rate),
        str(run.pass_rate_interval or "-"),
        f"{run.flaky_cases:,}",
        f"{run.tokens:,}",
        dollars(run.cost_usd) if run.tokens else "-",
        run.scope,
    )


def _inspection(seen: Inspection) -> Sequence[str]:
    counts = ("-" if number is None else f"{number:,}" for number in (seen.tools, seen.errors, seen.warnings))
    return _minute(seen.seen_at), seen.target, seen.server, *counts, seen.fingerprint[:12]


def _step(step: HistoryStep) -> Sequence[str]:
    cost = dollars(step.cost_usd) if step.tokens else "-"
    return _minute(step.finished_at), step.command, step.outcome, f"{step.tokens:,}", cost, step.path


def _minute(time: str) -> str:
    return time[:16].replace("T", " ")


def _table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Never wrapped or cut to the terminal's width, so that each row stays one line for grep."""
    lines = [[" ".join(cell.split()) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    if len(lines) > 1:
        say(
            "\n".join(
                [f"{title}:", *("  " + "  ".join(map(set_cell_size, line, widths)).rstrip() for line in lines), ""]
            )
        )
