"""Where an agent works, and the sandboxes that a scenario's own steps need."""

from itertools import pairwise

from ghostlab_formats.agents.runner import COMMAND_KINDS
from ghostlab_formats.conversations.expected import StateStep
from ghostlab_formats.security.sandbox import Program, SandboxConfig, SandboxNeed
from ghostlab_sandbox import Sandbox
from ghostlab_wire.v1.conversation import Participant


def sandbox_of(agent: Participant) -> SandboxConfig:
    return agent.sandbox or (agent.model and agent.model.sandbox) or SandboxConfig()


def own_folder(agent: Participant) -> str | None:
    """None for a command that starts in the user's own folder, which is not the agent's to answer for."""
    own = agent.cwd or (None if agent.runner.kind in COMMAND_KINDS else sandbox_of(agent).workdir)
    return next((value for flag, value in pairwise(agent.runner.command) if flag in ("--dir", "-C")), own)


def workspace_of(agent: Participant, sandbox: Sandbox) -> str:
    return own_folder(agent) or sandbox.start_folder


def workspace_need(agent: Participant) -> SandboxNeed:
    """For an agent that is no program, and has files all the same."""
    config = sandbox_of(agent)
    return SandboxNeed(config=config, programs=[Program(argv=["sh"], cwd=agent.cwd or config.workdir)])


def check_program(step: StateStep) -> Program:
    return Program(argv=step.command)


def checks_need(agent: Participant, steps: list[StateStep]) -> SandboxNeed | None:
    """It may reach what the agent may, and gets none of the agent's files or logins."""
    config = sandbox_of(agent)
    staged = config.staged and config.staged.model_copy(update={"archives": []})
    programs = [check_program(step) for step in steps if step.command]
    bare = config.model_copy(update={"uploads": [], "providers": [], "staged": staged})
    return SandboxNeed(config=bare, programs=programs) if programs else None
