"""What the client and the services read from a conversation's participants."""

from ghostlab_formats.security.sandbox import SandboxConfig, Staged
from ghostlab_formats.targets.target import Connection, Target
from ghostlab_wire.v1.conversation import Participant, Participants, Subject


def as_target(subject: Subject) -> Target:
    """The subject as the event log and prompt templates describe it."""
    if subject.kind == "mcp":
        return subject.servers[0].target.model_copy(update={"id": subject.id})
    path = subject.skills[0].path if subject.kind == "skill" and subject.skills else ""
    return Target(id=subject.id, transport=subject.kind, connection=Connection(path=path))


def label_of(participant: Participant) -> str:
    return participant.model.label if participant.model else participant.runner.kind


def sandboxes_of(participants: Participants) -> list[SandboxConfig]:
    """The agent's, and its servers'."""
    agent, servers = participants.agent, participants.subject.servers
    configs = [agent.sandbox, agent.model and agent.model.sandbox, *(each.sandbox for each in servers)]
    return [config for config in configs if config]


def stagings_of(participants: Participants) -> list[Staged]:
    """One that several sandboxes share is listed once."""
    return list({id(config.staged): config.staged for config in sandboxes_of(participants) if config.staged}.values())


def in_scenario(participants: Participants, scenario_id: str) -> Participants:
    """A script for a thousand scenarios need not travel with each of them."""
    narrowed = {
        role: participant.model_copy(update={"runner": participant.runner.in_scenario(scenario_id)})
        for role, participant in (("agent", participants.agent), ("user", participants.user))
        if participant.runner.scenarios
    }
    return participants.model_copy(update=narrowed)
