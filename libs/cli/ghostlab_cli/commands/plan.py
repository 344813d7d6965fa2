"""Write a job's test plan from its latest discovery, or approve and reject its cases."""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from ghostlab.jobs.job import find_job
from ghostlab.jobs.planning import curate, plan
from ghostlab.options import ModelOptions
from ghostlab_cli import options
from ghostlab_cli.options import DetachOption
from ghostlab_cli.output import on_terminal, print_json, show_path
from ghostlab_cli.stages import show_plan
from ghostlab_cli.terminal import say
from ghostlab_cli.word_lists import with_word_lists, words_of
from ghostlab_formats.errors import UsageError
from ghostlab_formats.jobs.plan import CaseStatus
from ghostlab_formats.text.wording import count

SETTINGS = with_word_lists("--approve", "--reject")


async def command(
    spec: options.SpecOption = None,
    job: options.JobOption = None,
    out: Annotated[Path | None, typer.Option(dir_okay=False, help="By default test-plan.yaml beside the spec.")] = None,
    approve: Annotated[list[str] | None, typer.Option(metavar="[ID...]", help="Approve these cases, or all.")] = None,
    reject: Annotated[list[str] | None, typer.Option(metavar="[ID...]", help="Reject these cases, or all.")] = None,
    generate: Annotated[
        bool | None, typer.Option(help="Have a model write personas and scenarios. By default, if there is one.")
    ] = None,
    regenerate: Annotated[bool, typer.Option("--regenerate", help="Write them anew, though some exist.")] = False,
    personas: options.PersonasOption = None,
    scenarios_per_persona: options.ScenariosOption = None,
    seed: Annotated[int | None, typer.Option(help="Fixes the order of the generated cases.")] = None,
    require_semantic: Annotated[
        bool, typer.Option("--require-semantic", help="Exit 1 if the plan has no semantic or security scenario.")
    ] = False,
    as_json: options.JsonOption = False,
    detach: DetachOption = False,
    **shared: Unpack[ModelOptions],
) -> None:
    options.refuse_when_detached(detach, {"require_semantic": require_semantic, "out": out}, "require_semantic out")
    given: dict[CaseStatus, list[str] | None] = {"approved": approve, "rejected": reject}
    choices = {status: words_of(ids) for status, ids in given.items() if ids}
    generates = (generate, regenerate, personas, scenarios_per_persona, shared.get("model"), shared.get("llm_backend"))
    if choices and (detach or any(generates)):
        raise UsageError(
            "--approve and --reject only mark the cases of the plan as it is. Generate it in another call."
        )
    with on_terminal(as_json, detach):
        if choices:
            report = curate(find_job(spec, job), choices, out)
            cases = report.plan.cases
            for status in choices:
                say(f"{sum(case.status == status for case in cases):,} of {count(len(cases), 'case')} {status}")
            show_path("Plan", report.path)
        else:
            report = await plan.aio(
                job,
                spec=spec,
                out=out,
                generate=generate,
                regenerate=regenerate,
                personas=personas,
                scenarios_per_persona=scenarios_per_persona,
                seed=seed,
                **shared,
            )
            show_plan(report)
        say(f"Next: {report.job.command('test', *(['--plan', str(out)] if out else []))}")
    if as_json:
        print_json(report.plan.to_data())
    if require_semantic:
        report.require_scenarios()
