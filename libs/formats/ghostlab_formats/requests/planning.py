"""Requests that turn a contract into a plan, and that have a model write profiles, personas and scenarios."""

from pydantic import Field

from ghostlab_formats.agents.agent import Agent, AgentTest
from ghostlab_formats.agents.models import ModelChoice, Usage
from ghostlab_formats.conversations.dataset import Dataset
from ghostlab_formats.conversations.persona import Persona
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.document import Document
from ghostlab_formats.jobs.plan import Plan
from ghostlab_formats.jobs.profile import AgentProfile, Profile
from ghostlab_formats.jobs.prompts import Prompts
from ghostlab_formats.jobs.setup import Fixture
from ghostlab_formats.jobs.spec import DIRECT
from ghostlab_formats.request import Reply, ReplyT, Request
from ghostlab_formats.targets.contract import Contract
from ghostlab_formats.targets.inventory import Inventory
from ghostlab_formats.targets.samples import Samples

MOST_GENERATED = 50
"""Personas, or scenarios for one persona, in one request."""


class DatasetShape(Document):
    personas: int = Field(default=2, ge=1, le=MOST_GENERATED)
    scenarios_per_persona: int = Field(default=2, ge=1, le=MOST_GENERATED)
    seed: int = 0


class Generated(Document):
    """What a model wrote for a plan."""

    folder: str
    """Relative to the spec."""
    dataset: Dataset
    probes: dict[str, Scenario] = Field(default_factory=dict)
    """The scenarios of seeds, by case id."""


def probe_file(case_id: str) -> str:
    return f"probes/{case_id}.json"


class GenerationOrder(Document):
    folder: str
    model: ModelChoice
    shape: DatasetShape
    prompts: Prompts = Field(default_factory=Prompts)


class Written(Reply):
    notes: list[str] = Field(default_factory=list)
    """What was asked for and is not there, and why."""
    usage: Usage = Field(default_factory=Usage)


class PlanBuilt(Reply):
    """`files` are relative to the spec's folder."""

    plan: Plan
    generated_dataset: str | None = None
    generation_error: str | None = None
    usage: Usage = Field(default_factory=Usage)


class BuildPlan(Request[PlanBuilt]):
    service = "planner"

    id: str
    target_type: str = "mcp"
    inventory: Inventory = Field(default_factory=Inventory)
    contract: Contract | None = None
    contract_path: str = ""
    samples: Samples = Field(default_factory=Samples)
    fixtures: list[Fixture] = Field(default_factory=list)
    hosts: list[str] = Field(default_factory=list)
    direct_hosts: list[str] = Field(default_factory=lambda: [DIRECT])
    agent: Agent | None = None
    tests: list[AgentTest] = Field(default_factory=list)
    previous: Plan | None = None
    plan_file: str = "test-plan.yaml"
    """Blank when the client writes the plan into the file that it has."""
    cached: Generated | None = None
    """Used if there is no `generation`, or if that fails."""
    generation: GenerationOrder | None = None
    kept_dataset: str | None = None
    """A dataset that this plan leaves out and the next may use."""
    notes: list[str] = Field(default_factory=list)


class GenerationRequest(Request[ReplyT]):
    service = "planner"

    model: ModelChoice
    prompts: Prompts = Field(default_factory=Prompts)


class ProfileWritten(Written):
    profile: Profile
    agent_profile: AgentProfile | None = None


class WriteProfile(GenerationRequest[ProfileWritten]):
    inventory: Inventory
    agent: Agent | None = None


class PersonasWritten(Written):
    personas: list[Persona]


class WritePersonas(GenerationRequest[PersonasWritten]):
    profile: Profile
    count: int = Field(ge=1, le=MOST_GENERATED)


class ScenariosWritten(Written):
    scenarios: list[Scenario]


class WriteScenarios(GenerationRequest[ScenariosWritten]):
    profile: Profile
    count: int = Field(ge=1, le=MOST_GENERATED)
    persona: Persona | None = None
    unlike: list[Scenario] = Field(default_factory=list)
    """Scenarios that the new ones must not repeat."""
    briefs: list[str] = Field(default_factory=list)
    """What each scenario is to probe, in order. With briefs there is one scenario for each."""


class DatasetWritten(Written):
    dataset: Dataset


class WriteDataset(GenerationRequest[DatasetWritten]):
    profile: Profile
    name: str
    shape: DatasetShape
