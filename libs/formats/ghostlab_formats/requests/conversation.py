"""Who takes part in a conversation, and the request to hold one."""

from typing import Self

from pydantic import Field

from ghostlab_formats.agents.models import ModelChoice
from ghostlab_formats.agents.runner import Runner
from ghostlab_formats.conversations.conversation import Conversation, SubjectKind
from ghostlab_formats.conversations.persona import Persona
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.document import Document, JsonObject
from ghostlab_formats.jobs.prompts import Prompts
from ghostlab_formats.request import Conclusion, Reply, Request
from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.targets.target import Connection, Target
from ghostlab_formats.trials.task import Task


class AgentServer(Document):
    target: Target
    sandbox: SandboxConfig
    tools: list[str] | None = Field(default=None, description="The only tools that the agent gets.")


class Skill(Document):
    name: str
    description: str = ""
    text: str
    path: str = Field(description="Where its SKILL.md is in the agent's sandbox.")


class Subject(Document):
    """What is under test: one server, one skill, or an agent composed of any number of each."""

    id: str
    kind: SubjectKind = "mcp"
    servers: list[AgentServer] = Field(default_factory=list)
    skills: list[Skill] = Field(default_factory=list)
    instructions: str = ""
    definition: JsonObject = Field(default_factory=dict, description="The agent file, without its tests.")

    def as_target(self) -> Target:
        """The subject as the event log and prompt templates describe it."""
        if self.kind == "mcp":
            return self.servers[0].target.model_copy(update={"id": self.id})
        path = self.skills[0].path if self.kind == "skill" else ""
        return Target(id=self.id, transport=self.kind, connection=Connection(path=path))


class Actor(Document):
    """One side of a conversation, with everything resolved on the client."""

    runner: Runner = Field(default_factory=Runner)
    model: ModelChoice | None = None
    sandbox: SandboxConfig | None = Field(default=None, description="With its uploads; for kinds that start processes.")
    cwd: str | None = Field(default=None, description="The agent's workspace in its sandbox.")
    instructions: str = Field(default="", description="The text of its runtime's instruction files.")
    skills: list[Skill] = Field(default_factory=list, description="Its runtime's own, beside the subject's.")

    @property
    def label(self) -> str:
        return self.model.label if self.model else self.runner.kind

    @property
    def is_scripted(self) -> bool:
        return self.runner.kind in ("mock", "script")


class Participants(Document):
    """Who takes part, which is the same for every scenario of a run."""

    subject: Subject
    agent: Actor
    user: Actor = Field(default_factory=Actor)
    prompts: Prompts = Field(default_factory=Prompts)
    request_timeout: float = Field(default=30, description="Seconds that a server has for each request.")
    approvals: Approvals = Field(default_factory=Approvals, description="What the agent may call on a live server.")
    apps_mode: bool = False
    task: Task | None = None

    def in_scenario(self, scenario_id: str) -> Self:
        """A script for a thousand scenarios need not travel with each of them."""
        actors = {"agent": self.agent, "user": self.user}
        scripted = {role: actor for role, actor in actors.items() if actor.runner.scenarios}
        return self.model_copy(
            update={
                role: actor.model_copy(update={"runner": actor.runner.in_scenario(scenario_id)})
                for role, actor in scripted.items()
            }
        )


class Judging(Document):
    """How a finished conversation is judged. With no model, the deterministic checks still run."""

    model: ModelChoice | None = None
    critique: bool = False
    tools: list[JsonObject] | None = Field(default=None, description="The server's tools, if discovery listed them.")
    only_assertions: bool = Field(default=False, description="A scenario that asserts nothing gets no verdict.")


class ConversationHeld(Reply):
    """`files` holds the content of the run folder, whose name is `conversation.run_id`."""

    conversation: Conversation

    def conclusion(self) -> Conclusion:
        return Conclusion(self.conversation.status, passed=self.conversation.owner is None)


class Converse(Request[ConversationHeld]):
    """Holds one conversation. Whatever goes wrong in it comes back as its status and owner, and is not raised."""

    service = "conversation"

    participants: Participants
    scenario: Scenario
    persona: Persona | None = None
    run_id: str = Field(default="", description="By default made of the time, the subject and the scenario.")
