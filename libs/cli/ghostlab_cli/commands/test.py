"""Run a job's test plan on its hosts."""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from ghostlab.jobs.testing import test
from ghostlab.options import PlanRunOptions
from ghostlab_cli import options
from ghostlab_cli.options import DetachOption
from ghostlab_cli.output import on_terminal, print_json
from ghostlab_cli.reports import show_idle_tools, show_waiver
from ghostlab_cli.stages import show_test
from ghostlab_cli.terminal import say


async def command(
    spec: options.SpecOption = None,
    job: options.JobOption = None,
    plan: Annotated[Path | None, typer.Option(help="The plan. By default test-plan.yaml beside the spec.")] = None,
    hosts: Annotated[list[str] | None, typer.Option(help="Use only these hosts, with commas between.")] = None,
    approved_only: Annotated[bool, typer.Option("--approved-only", help="Run only the approved cases.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Finish the latest run of this plan.")] = False,
    strict: Annotated[
        bool | None, typer.Option(help="Exit 1 for a failure that no gate allows for, or for what was left unchecked.")
    ] = None,
    require_semantic: Annotated[
        bool, typer.Option("--require-semantic", help="Exit 1 unless a semantic or security conversation was held.")
    ] = False,
    concurrency: options.ConcurrencyOption = None,
    user_runner: Annotated[Path | None, typer.Option(help="The runner file of the emulated user.")] = None,
    apps_mode: Annotated[bool, typer.Option("--apps-mode", help="The emulated user operates widgets.")] = False,
    judge: Annotated[bool | None, typer.Option(help="Have a model judge and critique each conversation.")] = None,
    pdf: Annotated[bool, typer.Option("--pdf", help="Write rollout.html and .pdf for each conversation.")] = False,
    as_json: options.JsonOption = False,
    detach: DetachOption = False,
    **shared: Unpack[PlanRunOptions],
) -> None:
    own = {"strict": strict, "require_semantic": require_semantic, "resume": resume, "pdf": pdf}
    options.refuse_when_detached(detach, {**shared, **own}, "strict require_semantic resume pdf junit sarif summary db")
    with on_terminal(as_json, detach):
        report = await test.aio(
            job,
            spec=spec,
            plan=plan,
            hosts=hosts,
            approved_only=approved_only,
            resume=resume,
            concurrency=concurrency,
            user_runner=user_runner,
            apps_mode=apps_mode,
            judge=judge,
            pdf=pdf,
            **shared,
        )
        show_test(report)
        show_idle_tools(report.readiness)
        say(f"\nVerdict: {report.readiness.verdict_line}")
        say(f"Next: {report.job.command('review', *(f'--waive={glob}' for glob in shared.get('waive') or []))}")
        show_waiver(report.readiness)
    if as_json:
        print_json(report.results.to_data() | {"verdict": report.verdict}, report.run_dir)
    report.require_pass(strict=strict, semantic=require_semantic)
