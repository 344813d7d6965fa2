"""What is under test, as the user's files describe it: a server, a skill, or an agent that has several of each."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ghostlab._internal.inputs.agents import load_agent, read_skill, resolve_agent, skill_file
from ghostlab.jobs.job import Job
from ghostlab_formats.agents.agent import Agent, AgentInputs, McpInput, SkillInput
from ghostlab_formats.agents.runner import Runner
from ghostlab_formats.conversations.conversation import SubjectKind
from ghostlab_formats.targets.target import Target


@dataclass(frozen=True)
class UnderTest:
    id: str
    kind: SubjectKind
    agent: Agent
    """Resolved. A bare server or skill is the one input of an agent that has no id."""
    folder: Path
    """Where a server's relative `cwd` starts."""
    main: Target | None = None
    """The server under test, with the settings that an agent's input cannot hold."""

    @classmethod
    def of_agent(cls, path: Path) -> Self:
        agent = load_agent(path)
        return cls(agent.id, "agent", agent, path.parent)

    @classmethod
    def of_skill(cls, path: Path) -> Self:
        agent = Agent(inputs=AgentInputs(skills=[SkillInput(path=str(path.absolute()))]))
        return cls(read_skill(path).name, "skill", agent, path.parent)

    @classmethod
    def of_target(cls, target: Target, folder: Path, agent: Agent | None = None) -> Self:
        """The target as one of the agent's inputs, which it may be already."""
        agent = agent.model_copy(deep=True) if agent else Agent()
        if target.is_mcp:
            return cls(target.id, "mcp", agent, folder, _as_input_of(agent, target))
        path = (folder / Path(target.connection.path).expanduser()).absolute()
        if target.transport == "agent":
            return cls(target.id, "agent", load_agent(path) if path.is_file() and not agent.id else agent, folder)
        file = skill_file(path).resolve()
        others = [skill for skill in agent.inputs.skills if skill_file(Path(skill.path)).resolve() != file]
        agent.inputs.skills = [SkillInput(path=str(path)), *others]
        return cls(target.id, "skill", agent, folder)

    @classmethod
    def of_job(cls, job: Job) -> Self:
        spec = job.spec
        agent = resolve_agent(spec.agent, job.path) if spec.agent else None
        if agent and (spec.target is None or spec.target.kind == "agent"):
            return cls(spec.id, "agent", agent, job.folder)
        assert spec.target
        target = Target.model_validate(spec.target.to_data() | {"id": spec.target.id or spec.id})
        return cls.of_target(target, job.folder, agent)

    @property
    def runner(self) -> Runner | None:
        if self.agent.runner or not self.agent.runtime:
            return self.agent.runner
        return Runner(kind="runtime", runtime=self.agent.runtime)

    def target_of(self, server: McpInput) -> Target:
        return self.main if self.main and self.main.id == server.id else Target.model_validate(server.to_data())


def _as_input_of(agent: Agent, target: Target) -> Target:
    """Puts the target first among the agent's servers. If it was among them, it keeps the name that it had."""
    connection, servers = target.connection.to_data(), agent.inputs.mcps
    same = next((server for server in servers if server.id == target.id or server.connection == connection), None)
    known = same or McpInput(id=target.id, transport=target.transport, connection=connection)
    agent.inputs.mcps = [known, *(server for server in servers if server is not same)]
    return target.model_copy(update={"id": known.id})
