"""The checks of `ghostlab doctor`. Each says only what it saw: installed is not the same as working."""

import asyncio
import os
import shutil
import subprocess
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Unpack

from ghostlab._internal.inputs.agents import read_runner
from ghostlab._internal.inputs.models import BACKENDS, HOW_TO_CHOOSE, choose_model, require_model
from ghostlab._internal.inputs.runtimes import program_of
from ghostlab._internal.lab.operation import Operation
from ghostlab._internal.lab.session import LabSession, open_lab
from ghostlab.jobs.roles import APIS, RoleChoice
from ghostlab.options import ModelChoiceOptions
from ghostlab_client.lab import Lab
from ghostlab_formats.agents.clis import AGENT_CLIS
from ghostlab_formats.agents.endpoint import ModelEndpoint
from ghostlab_formats.agents.runner import Runner
from ghostlab_formats.errors import GhostlabError, RunCancelledError
from ghostlab_formats.security.sandbox import DEFAULT_IMAGE, SandboxConfig
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.text.wording import gist, sandbox_line
from ghostlab_wire.v1.gateway_pb2 import ListRunsRequest
from ghostlab_wire.v1.planner import TryModelRequest, TrySandboxRequest

VERSION_SECONDS = 60
_ROLES = {
    "agent": ("it called a tool and used the result", "--model"),
    "user": ("it took a user's turn", "--user-model"),
    "judge": ("it told a good transcript from spoiled ones", "--judge-model"),
}


@dataclass(frozen=True)
class Diagnosis:
    subject: str
    status: Literal["ok", "failed", "absent"]
    """`absent` is no failure: nothing that was asked for needs it."""
    detail: str
    fix: str = ""


@dataclass(frozen=True)
class ModelToTry:
    backend: str | None
    model: str | None
    codex_bin: str | None
    probe: bool
    timeout: float | None = None


@Operation
async def diagnose(
    runners: list[Path], on_each: Callable[[Diagnosis], None], *, probe: bool, **options: Unpack[ModelChoiceOptions]
) -> list[Diagnosis]:
    backend, model, codex_bin = options.get("llm_backend"), options.get("model"), options.get("codex_bin")
    models, found = ModelToTry(backend, model, codex_bin, probe, options.get("model_timeout")), []
    async with open_lab(options) as lab:
        async for diagnosis in _diagnoses(lab, models, runners):
            on_each(diagnosis)
            found.append(diagnosis)
    return found


async def _diagnoses(lab: LabSession, models: ModelToTry, runners: list[Path]) -> AsyncIterator[Diagnosis]:
    sandbox = await lab.plain_sandbox()
    yield (gateway := await _gateway(lab))
    if gateway.status == "ok":
        yield await _sandbox(lab, sandbox)
    for diagnosis in await _backends(lab, replace(models, probe=models.probe and gateway.status == "ok"), sandbox):
        yield diagnosis
    for path in runners:
        yield await _runner(path)


async def _gateway(lab: Lab) -> Diagnosis:
    connection = lab.connection
    try:
        await connection.call(connection.stub.ListRuns, ListRunsRequest(limit=1))
    except GhostlabError as error:
        fix = "Start a lab with `ghostlab up` and load its env file, or unset GHOSTLAB_GATEWAY to run in this process."
        return Diagnosis("gateway", "failed", str(error), fix)
    return Diagnosis("gateway", "ok", f"answers ({connection.address})")


async def _sandbox(lab: Lab, config: SandboxConfig) -> Diagnosis:
    try:
        record = (await lab.run(TrySandboxRequest(sandbox=config))).record
    except RunCancelledError:
        raise
    except GhostlabError as error:
        return Diagnosis("sandbox", "failed", str(error), "Mend that, or for code that you trust use --sandbox local.")
    return Diagnosis("sandbox", "ok", f"started {sandbox_line(record.to_data())}")


async def _backends(lab: Lab, order: ModelToTry, sandbox: SandboxConfig) -> list[Diagnosis]:
    named = RoleChoice("aut", model=order.model)
    asked_for = named.backend or order.backend or os.environ.get("GHOSTLAB_LLM_BACKEND")
    is_wanted = bool(asked_for or order.model or order.codex_bin)
    selected = asked_for or ("codex" if is_wanted or shutil.which(program_of("codex")) else None)
    found, roles = {}, {}
    for backend in BACKENDS:
        own = replace(order, backend=backend, model=named.model if backend == selected else None)
        found[backend], roles[backend] = await _backend(lab, own, sandbox)
    usable = [backend for backend, diagnosis in found.items() if diagnosis.status == "ok"]
    diagnoses = [_weighed(diagnosis, backend == selected, usable) for backend, diagnosis in found.items()]
    diagnoses += roles.get(selected or "", [])
    if selected and selected not in BACKENDS:
        diagnoses.append(Diagnosis(selected, "failed", "no such backend", f"Use one of {', '.join(BACKENDS)}."))
    if not selected:
        detail = "none is selected. Protocol checks need none, and conversations do"
        diagnoses.append(
            Diagnosis(
                "model", "failed" if order.probe and not usable else "absent", detail, f"For those, {HOW_TO_CHOOSE}."
            )
        )
    return diagnoses


def _weighed(diagnosis: Diagnosis, is_selected: bool, usable: list[str]) -> Diagnosis:
    """Only the selected backend can fail the check."""
    if not is_selected:
        return diagnosis if diagnosis.status == "ok" else replace(diagnosis, status="absent", fix="")
    selected = replace(diagnosis, subject=f"{diagnosis.subject} (selected)")
    if diagnosis.status == "ok":
        return selected
    other = f" Or switch with --llm-backend {usable[0]}." if usable else ""
    return replace(selected, status="failed", fix=diagnosis.fix + other)


async def _backend(lab: Lab, order: ModelToTry, sandbox: SandboxConfig) -> tuple[Diagnosis, list[Diagnosis]]:
    """Also how a model that was probed did in each role."""
    backend = order.backend or ""
    seen = await _presence(backend, order.codex_bin if backend == "codex" else None)
    if seen.status != "ok":
        return seen, []
    if order.probe and backend in APIS and not order.model:
        fix = f"Name a model to probe, with --model {backend}:NAME."
        return Diagnosis(backend, "failed", f"{seen.detail}, but a probe needs --model {backend}:NAME", fix), []
    if not order.probe:
        how = f"--probe --model {backend}:NAME" if backend in APIS else "--probe"
        return replace(seen, detail=f"{seen.detail}, not verified ({how} does that)"), []
    secrets = Secrets()
    try:
        choice = choose_model(
            secrets,
            backend=backend,
            model=order.model,
            codex_bin=order.codex_bin,
            sandbox=sandbox,
            timeout=order.timeout,
        )
        tried = await lab.run(TryModelRequest(model=require_model(choice, "The probe")), secrets=secrets)
    except RunCancelledError:
        raise
    except GhostlabError as error:
        return Diagnosis(backend, "failed", str(error), "Check the key, its quota and the model's name."), []
    return replace(seen, detail=f"{seen.detail}, and it answered a live request"), [
        _role(*each) for each in tried.flaws.items()
    ]


def _role(role: str, flaw: str) -> Diagnosis:
    shown, flag = _ROLES[role]
    if flaw:
        return Diagnosis(
            f"as the {role}", "failed", flaw, f"Give this role another model, as with `ghostlab create {flag}`."
        )
    return Diagnosis(f"as the {role}", "ok", shown)


async def _presence(backend: str, program: str | None = None) -> Diagnosis:
    return _api(backend) if backend in APIS else await _cli(backend, program)


def _api(api: str) -> Diagnosis:
    key, url = f"{api.upper()}_API_KEY", f"{api.upper()}_BASE_URL"
    if present := next(filter(os.environ.get, (key, url)), None):
        return Diagnosis(api, "ok", f"{present} is set")
    return Diagnosis(api, "absent", "no key", f"Set {key}, or {url} for a local server.")


async def _cli(backend: str, program: str | None) -> Diagnosis:
    program, fix = program or program_of(backend), f"Run `npm install -g {AGENT_CLIS[backend].npm_package}`."
    if not (path := shutil.which(program)):
        return Diagnosis(backend, "absent", f"{program} is not installed", fix)
    try:
        done = await asyncio.to_thread(_ask_for_version, path)
    except (OSError, subprocess.TimeoutExpired) as error:
        return Diagnosis(backend, "failed", f"{path} does not start: {error}", fix)
    if done.returncode:
        return Diagnosis(backend, "failed", f"`{path} --version` failed: {gist(done.stderr or done.stdout)}", fix)
    return Diagnosis(backend, "ok", f"installed at {path} ({gist(done.stdout)})")


def _ask_for_version(path: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [path, "--version"], input="", capture_output=True, errors="replace", timeout=VERSION_SECONDS, check=False
    )


async def _runner(path: Path) -> Diagnosis:
    subject = f"runner {path}"
    try:
        runner = read_runner(path)
    except GhostlabError as error:
        return Diagnosis(subject, "failed", str(error))
    needs = [need async for need in _needs_of(runner)]
    if unmet := next((need for need in needs if need.status != "ok"), None):
        return Diagnosis(subject, "failed", f"kind {runner.kind}, {unmet.detail}", unmet.fix)
    return Diagnosis(subject, "ok", ", ".join([f"kind {runner.kind}", *(need.detail for need in needs)]))


async def _needs_of(runner: Runner) -> AsyncIterator[Diagnosis]:
    if runner.sandbox and runner.sandbox.image != DEFAULT_IMAGE:
        yield Diagnosis("image", "ok", f"its program was not sought in the image {runner.sandbox.image}")
    elif runner.runtime:
        yield await _cli(runner.runtime.backend, runner.runtime.options.get(f"{runner.runtime.backend}_bin"))
    elif runner.command and not shutil.which(program := runner.command[0]):
        yield Diagnosis("command", "failed", f"{program} is not installed", "Install it, or correct `command`.")
    endpoint = runner.endpoint or ModelEndpoint()
    if endpoint.api_key_env and not os.environ.get(endpoint.api_key_env):
        yield Diagnosis(
            "key", "failed", f"its `endpoint` takes the key from {endpoint.api_key_env}, which is not set", "Export it."
        )
    has_its_own = endpoint.base_url or endpoint.api_key_env
    if (backend := runner.model.partition(":")[0]) in BACKENDS and not (backend in APIS and has_its_own):
        yield await _presence(backend)
    for name, value in runner.as_connection.env.items():
        if value.startswith("$") and Secrets().expand(value) == value:
            yield Diagnosis(name, "failed", f"its `env` takes {name} from {value}, which is not set", "Export it.")
