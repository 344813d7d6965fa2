"""Run a job's test plan on its hosts."""

from pathlib import Path
from typing import Annotated

import typer

from ghostlab._jobs.access import AccessFlags
from ghostlab._jobs.job import find_job
from ghostlab._jobs.scope import Scope, names_in
from ghostlab._jobs.staleness import attempting
from ghostlab._models import budget_of
from ghostlab_cli import options
from ghostlab_cli.history import DbOption
from ghostlab_cli.lab import DetachOption, GatewayOption, open_lab
from ghostlab_cli.reports import Exports, JunitOption, SarifOption, SummaryOption, show_idle_tools, show_waiver
from ghostlab_cli.rollout import require_pdf, write_rollouts
from ghostlab_cli.stages.output import print_json, words_aside
from ghostlab_cli.stages.testing import ConversationFlags, TestOptions, require_conversation, run_plan
from ghostlab_cli.terminal import say
from ghostlab_formats.errors import GhostlabError, HarnessError
from ghostlab_formats.reports.results import Results
from ghostlab_formats.security.approvals import Approvals


async def command(
    spec: options.SpecOption = None,
    job: options.JobOption = None,
    plan: Annotated[Path | None, typer.Option(help="The plan. By default test-plan.yaml beside the spec.")] = None,
    profile: options.ProfileOption = None,
    suite: options.SuiteOption = None,
    case: options.CaseOption = None,
    hosts: Annotated[list[str] | None, typer.Option(help="Use only these hosts, with commas between.")] = None,
    approved_only: Annotated[bool, typer.Option("--approved-only", help="Run only the approved cases.")] = False,
    repeat: options.RepeatOption = None,
    seed: options.SeedOption = 0,
    resume: Annotated[bool, typer.Option("--resume", help="Finish the latest run of this plan.")] = False,
    strict: Annotated[
        bool | None, typer.Option(help="Exit 1 for a failure that no gate allows for, or for what was left unchecked.")
    ] = None,
    require_semantic: Annotated[
        bool, typer.Option("--require-semantic", help="Exit 1 unless a semantic or security conversation was held.")
    ] = False,
    approve_mutations: options.ApproveMutationsOption = False,
    approve_destructive: options.ApproveDestructiveOption = False,
    allow_tool: options.AllowToolOption = None,
    waive: options.WaiveOption = None,
    skip_setup: options.SkipSetupOption = False,
    sandbox: options.SandboxOption = None,
    timeout: options.TimeoutOption = None,
    startup_timeout: options.StartupTimeoutOption = None,
    concurrency: options.ConcurrencyOption = None,
    user_runner: Annotated[Path | None, typer.Option(help="The runner file of the emulated user.")] = None,
    apps_mode: Annotated[bool, typer.Option("--apps-mode", help="The emulated user operates widgets.")] = False,
    judge: Annotated[bool | None, typer.Option(help="Have a model judge and critique each conversation.")] = None,
    llm_backend: options.LlmBackendOption = None,
    model: options.ModelOption = None,
    codex_bin: options.CodexBinOption = None,
    max_cost: options.MaxCostOption = None,
    max_tokens: options.MaxTokensOption = None,
    pdf: Annotated[bool, typer.Option("--pdf", help="Write rollout.html and .pdf for each conversation.")] = False,
    junit: JunitOption = None,
    sarif: SarifOption = None,
    summary: SummaryOption = None,
    db: DbOption = None,
    as_json: options.JsonOption = False,
    gateway: GatewayOption = None,
    detach: DetachOption = False,
) -> None:
    afterwards = {"--strict": strict, "--require-semantic": require_semantic, "--resume": resume, "--pdf": pdf}
    options.refuse_when_detached(
        detach, afterwards | {"--junit": junit, "--sarif": sarif, "--summary": summary, "--db": db}
    )
    exports = Exports(junit, sarif, summary)
    exports.remove_earlier()
    approvals = Approvals(mutations=approve_mutations, destructive=approve_destructive, tools=allow_tool or [])
    order = TestOptions(
        access=AccessFlags(sandbox, timeout, approvals, skip_setup, detach, startup_timeout=startup_timeout),
        scope=Scope(profile, names_in(suite), case or [], names_in(hosts), approved_only, repeat, seed),
        conversations=ConversationFlags(
            user_runner=user_runner,
            apps_mode=apps_mode or None,
            judge=judge,
            backend=llm_backend,
            model=model,
            codex_bin=codex_bin,
            concurrency=concurrency,
            budget=budget_of(max_cost, max_tokens),
        ),
        exports=exports,
        waived=waive or [],
        plan=plan,
        resume=resume,
        db=db,
    )
    chosen = find_job(spec, job)
    if pdf:
        require_pdf()
    with words_aside(as_json, detach):
        with attempting(chosen, "test"):
            async with open_lab(gateway, detach=detach) as lab:
                reply, folder = await run_plan(lab, chosen, order)
        if pdf:
            await write_rollouts(folder, reply.results)
        show_idle_tools(reply.readiness)
        say(f"\nVerdict: {reply.readiness.verdict_line}")
        say(f"Next: {chosen.command('review', *(f'--waive={glob}' for glob in order.waived))}")
        show_waiver(reply.readiness)
    if as_json:
        print_json(reply.results.to_data() | {"verdict": reply.readiness.verdict}, folder)
    _require_a_working_lab(reply.results)
    if require_semantic:
        require_conversation(reply.results)
    if reply.strict_failure and (profile == "release" if strict is None else strict):
        raise GhostlabError(reply.strict_failure)


def _require_a_working_lab(results: Results) -> None:
    lost = [row for row in results.results if row.status == "harness_error"]
    if lost and not any(row.took_place for row in results.results):
        raise HarnessError(f"No case could be run: {lost[0].detail}")
