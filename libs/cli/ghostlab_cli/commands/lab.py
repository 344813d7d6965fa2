"""Set up an agent by answering questions, then generate scenarios for it and test it."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from ghostlab.jobs.creating import NewJob
from ghostlab.jobs.job import job_path
from ghostlab.jobs.roles import RoleChoice
from ghostlab_cli import options
from ghostlab_cli.commands.create import CustomAgentOption, evaluate_job, settle, write_job
from ghostlab_cli.options import GatewayOption
from ghostlab_formats.agents.models import ModelBackend
from ghostlab_formats.errors import GhostlabError, UsageError

_OWN_FLAGS = {
    "--model": "--runner-model",
    "--aut-backend": "--runner-backend",
    "--aut-agent": "--runner-agent",
    "--user-backend": "--user-runner-backend",
}


def command(
    name: Annotated[str | None, typer.Option(help="The job's name. Its folder is jobs/NAME.")] = None,
    image: Annotated[str | None, typer.Option(help="The image that the sandboxes run.")] = None,
    model: Annotated[str | None, typer.Option(help="The model that writes the scenarios and judges.")] = None,
    llm_backend: options.LlmBackendOption = None,
    runner_backend: Annotated[ModelBackend | None, typer.Option(help="Who plays the agent.")] = None,
    runner_model: Annotated[str | None, typer.Option(help="The agent's model.")] = None,
    runner_agent: CustomAgentOption = None,
    user_runner_backend: Annotated[ModelBackend | None, typer.Option(help="Who plays the user.")] = None,
    user_model: Annotated[str | None, typer.Option(help="The emulated user's model.")] = None,
    user_agent: CustomAgentOption = None,
    copilot_bin: Annotated[str | None, typer.Option(help="The Copilot program, if it is not on PATH.")] = None,
    personas: options.PersonasOption = None,
    scenarios_per_persona: options.ScenariosOption = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite a job of this name. Its results stay.")] = False,
    startup_timeout: options.StartupTimeoutOption = None,
    gateway: GatewayOption = None,
) -> None:
    """It asks what `ghostlab create` asks, but for what the flags say."""
    if name and job_path(name).exists() and not force:
        raise GhostlabError(f"{job_path(name)} exists. Choose another --name, or add --force to overwrite it.")
    if not sys.stdin.isatty():
        raise UsageError("There is no terminal to ask questions on. In a script, use `ghostlab create --yes`.")
    with _errors_in_own_flags():
        new_job = NewJob(
            aut=RoleChoice(
                "aut", backend=runner_backend, model=runner_model, agent=runner_agent, copilot_bin=copilot_bin
            ),
            user=RoleChoice("user", backend=user_runner_backend, model=user_model, agent=user_agent),
            image=image,
            llm_backend=llm_backend,
            generation_model=model,
            judge_model=model,
            personas=personas,
            scenarios_per_persona=scenarios_per_persona,
        )
        draft = settle(name, new_job, yes=False, force=force)
    evaluate_job(write_job(draft), gateway, resume=False, startup_timeout=startup_timeout)


@contextmanager
def _errors_in_own_flags() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(re.sub(r"--[a-z-]+", lambda flag: _OWN_FLAGS.get(flag[0], flag[0]), str(error))) from None
