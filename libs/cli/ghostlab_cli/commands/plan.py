"""Write a job's test plan from its latest discovery, or approve and reject its cases."""

from pathlib import Path
from typing import Annotated

import typer

from ghostlab._generation import GenerationFlags
from ghostlab._jobs.job import find_job
from ghostlab._models import budget_of
from ghostlab_cli import options
from ghostlab_cli.lab import DetachOption, GatewayOption, open_lab
from ghostlab_cli.stages.output import print_json, words_aside
from ghostlab_cli.stages.planning import build_plan, curate, require_scenarios
from ghostlab_cli.terminal import say
from ghostlab_cli.word_lists import with_word_lists, words_of
from ghostlab_formats.errors import UsageError
from ghostlab_formats.jobs.plan import CaseStatus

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
    llm_backend: options.LlmBackendOption = None,
    model: options.ModelOption = None,
    codex_bin: options.CodexBinOption = None,
    max_cost: options.MaxCostOption = None,
    max_tokens: options.MaxTokensOption = None,
    sandbox: options.SandboxOption = None,
    as_json: options.JsonOption = False,
    gateway: GatewayOption = None,
    detach: DetachOption = False,
) -> None:
    options.refuse_when_detached(detach, {"--require-semantic": require_semantic, "--out": out})
    chosen = find_job(spec, job)
    path = out or chosen.plan_path
    given: dict[CaseStatus, list[str] | None] = {"approved": approve, "rejected": reject}
    choices = {status: words_of(ids) for status, ids in given.items() if ids}
    if choices and any((generate, regenerate, personas, scenarios_per_persona, model, llm_backend, detach)):
        raise UsageError(
            "--approve and --reject only mark the cases of the plan as it is. Generate it in another call."
        )
    flags = GenerationFlags(
        generate=generate,
        regenerate=regenerate,
        personas=personas,
        scenarios_per_persona=scenarios_per_persona,
        backend=llm_backend,
        model=model,
        codex_bin=codex_bin,
        seed=seed,
        budget=budget_of(max_cost, max_tokens),
    )
    with words_aside(as_json, detach):
        if choices:
            plan = curate(chosen, path, choices)
        else:
            async with open_lab(gateway, detach=detach) as lab:
                plan = await build_plan(lab, chosen, path, flags, sandbox, detach=detach)
        say(f"Next: {chosen.command('test', *(['--plan', str(out)] if out else []))}")
    if as_json:
        print_json(plan.to_data())
    if require_semantic:
        require_scenarios(plan)
