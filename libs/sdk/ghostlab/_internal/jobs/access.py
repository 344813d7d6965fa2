"""From a spec and the flags that override it to what services need in order to reach the target."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from ghostlab._internal.inputs.agents import resolve_agent
from ghostlab._internal.inputs.targets import input_words, prepared_with_listing
from ghostlab._internal.inputs.under_test import UnderTest
from ghostlab._internal.inputs.uploads import Uploader, stage_sandbox
from ghostlab._internal.logins.run_logins import oauth_words
from ghostlab.frontend import frontend
from ghostlab.jobs.job import Job
from ghostlab.options import Options, approvals_in
from ghostlab_formats.errors import UsageError
from ghostlab_formats.jobs.setup import Setup
from ghostlab_formats.jobs.spec import DIRECT, Host
from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.security.sandbox_backends import SandboxBackend
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.targets.expansion import credentials_in
from ghostlab_formats.targets.target import Target
from ghostlab_wire.v1.discovery import Access


@dataclass(frozen=True)
class AccessFlags:
    sandbox: SandboxBackend | None = None
    timeout: float | None = None
    approvals: Approvals = field(default_factory=Approvals)
    skip_setup: bool = False
    detach: bool = False
    startup_timeout: float | None = None
    input_words: Sequence[str] = ()
    oauth_words: Sequence[str] = ()

    @classmethod
    def of(cls, options: Options) -> Self:
        return cls(
            sandbox=options.get("sandbox"),
            timeout=options.get("timeout"),
            approvals=approvals_in(options),
            skip_setup=bool(options.get("skip_setup")),
            detach=frontend().detaches,
            startup_timeout=options.get("startup_timeout"),
            oauth_words=oauth_words(options),
            input_words=input_words(options),
        )

    def words(self) -> list[str]:
        """As they would be typed again."""
        switches = {
            "--approve-mutations": self.approvals.mutations,
            "--approve-destructive": self.approvals.destructive,
            "--skip-setup": self.skip_setup,
        }
        return [
            *(["--sandbox", self.sandbox] if self.sandbox else []),
            *(["--timeout", f"{self.timeout:g}"] if self.timeout else []),
            *(["--startup-timeout", f"{self.startup_timeout:g}"] if self.startup_timeout else []),
            *(flag for flag, given in switches.items() if given),
            *(word for glob in self.approvals.tools for word in ("--allow-tool", glob)),
            *self.oauth_words,
            *self.input_words,
        ]

    def setup_of(self, job: Job) -> Setup:
        setup = Setup(fixtures=job.spec.setup.fixtures) if self.skip_setup else job.spec.setup
        if self.detach and setup.uses_the_client:
            raise UsageError(
                f"{job.path}: `setup` runs commands on this machine, so the run cannot be detached. "
                "Start the target yourself and add --skip-setup."
            )
        return setup


def target_of(job: Job) -> Target:
    """The spec's `target`, else its agent's first server, else its first skill, else the agent itself."""
    spec = job.spec
    if spec.target and not (spec.target.transport == "agent" and spec.agent):
        return Target.model_validate(spec.target.to_data() | {"id": spec.target.id or spec.id})
    inputs = resolve_agent(spec.agent, job.path).inputs if spec.agent else None
    if inputs and inputs.mcps:
        return Target.model_validate(inputs.mcps[0].to_data())
    if inputs and inputs.skills:
        return Target.model_validate({"id": spec.id, "transport": "skill", "connection": inputs.skills[0].to_data()})
    return Target.model_validate({"id": spec.id, "transport": "agent", "connection": {}})


def direct_hosts(job: Job) -> list[Host]:
    """The hosts that run protocol and widget cases. A server has one even if its spec lists none."""
    if not target_of(job).is_mcp:
        return []
    return [host for host in job.spec.hosts if host.kind == DIRECT] or [Host(id=DIRECT, kind=DIRECT)]


def credentials_in_clear(job: Job) -> dict[str, str]:
    under_test = UnderTest.of_job(job)
    connections = (under_test.target_of(server).connection for server in under_test.agent.inputs.mcps)
    return dict(credential for connection in connections for credential in credentials_in(connection))


async def access_to(job: Job, flags: AccessFlags, upload: Uploader, secrets: Secrets, rerun_command: str) -> Access:
    setup = flags.setup_of(job)
    return Access(
        target=prepared_with_listing(target_of(job), secrets, job.folder).starting_within(flags.startup_timeout),
        sandbox=await stage_sandbox(job.spec.sandbox.with_backend(flags.sandbox), job.folder, upload, secrets),
        timeout=flags.timeout or job.spec.test.timeout,
        approvals=flags.approvals | job.spec.test.approvals,
        fixtures=setup.fixtures,
        reset=setup.reset,
        rerun_command=rerun_command,
    )
