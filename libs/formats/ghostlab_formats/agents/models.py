"""Which model plays a role, what it may spend, and what it spent."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal, get_args

from pydantic import Field

from ghostlab_formats.agents.clis import AGENT_CLIS, Api, CliBackend
from ghostlab_formats.agents.endpoint import Wire
from ghostlab_formats.agents.runtime import AgentRuntime
from ghostlab_formats.checks.findings import is_empty
from ghostlab_formats.document import Document, is_none
from ghostlab_formats.errors import UsageError
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.text.spelling import nearest

if TYPE_CHECKING:
    ModelBackend = str
else:
    ModelBackend = Literal[Api, CliBackend]
Role = Literal["agent", "user", "generator", "judge"]


def refuse_misspelt_backend(model: str) -> None:
    """Local models have names such as `opencoder:8b`, so only what is nearly the name of an API is a slip."""
    prefix, colon, name = model.partition(":")
    if colon and prefix not in get_args(ModelBackend) and (near := nearest(prefix, get_args(Api), likeness=0.8)):
        raise UsageError(f"The model '{model}' names no backend. Did you mean '{near}:{name}'?")


class Usage(Document):
    requests: int = 0
    input_tokens: int = Field(default=0, description="Cached tokens included.")
    output_tokens: int = 0
    cached_tokens: int = 0
    cost_usd: float | None = Field(
        default=0.0, description="Null when any of the requests went to a model of unknown price."
    )
    estimated: bool = Field(
        default=False, exclude_if=is_empty, description="An endpoint reported no counts, so the lab estimated them."
    )

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        cost = None if self.cost_usd is None or other.cost_usd is None else round(self.cost_usd + other.cost_usd, 9)
        return Usage(
            requests=self.requests + other.requests,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            cost_usd=cost,
            estimated=self.estimated or other.estimated,
        )

    def since(self, earlier: "Usage") -> "Usage":
        """The tokens that a running total has grown by."""
        counts = ("input_tokens", "output_tokens", "cached_tokens")
        grown = {name: max(getattr(self, name) - getattr(earlier, name), 0) for name in counts}
        return Usage(requests=max(self.requests - earlier.requests, 1), **grown)

    def __str__(self) -> str:
        cost = "cost unknown" if self.cost_usd is None else f"${self.cost_usd:.4f}"
        return f"{self.input_tokens:,} tokens in, {self.output_tokens:,} out, {cost}" + " (estimated)" * self.estimated


UsageByRole = dict[Role, Usage]


def total_usage(by_role: Mapping[Role, Usage]) -> Usage:
    return sum(by_role.values(), Usage())


def merge_usage(parts: Iterable[Mapping[Role, Usage]]) -> UsageByRole:
    merged: UsageByRole = {}
    for part in parts:
        for role, usage in part.items():
            if usage.requests:
                merged[role] = merged.get(role, Usage()) + usage
    return merged


class Budget(Document):
    """Limits on what all the roles of one run spend together."""

    max_cost_usd: float | None = Field(default=None, gt=0)
    max_tokens: int | None = Field(default=None, gt=0)

    def reached_by(self, spent: Usage) -> str | None:
        if self.max_tokens is not None and spent.tokens >= self.max_tokens:
            return f"the run used {spent.tokens:,} tokens, and --max-tokens is {self.max_tokens:,}"
        if self.max_cost_usd is not None and spent.cost_usd is None:
            return "the run used a model of unknown price, so --max-cost cannot be kept"
        if self.max_cost_usd is not None and (spent.cost_usd or 0) >= self.max_cost_usd:
            return f"the run cost ${spent.cost_usd:.4f}, and --max-cost is {self.max_cost_usd:g}"
        return None


class Price(Document):
    """US dollars for a million tokens."""

    input: float = Field(ge=0, allow_inf_nan=False)
    output: float = Field(ge=0, allow_inf_nan=False)


class Provider(Document):
    """The client's own endpoint and key. With neither, the operator's are used."""

    api: Api = "openai"
    base_url: str | None = None
    api_key: str | None = Field(default=None, repr=False)
    wire: Wire | None = Field(default=None, exclude_if=is_none)


class ModelChoice(Document):
    """Made on the client by `ghostlab._internal.inputs.models`."""

    backend: ModelBackend
    model: str = ""
    provider: Provider = Field(default_factory=Provider)
    runtime: AgentRuntime | None = Field(default=None, description="For an agent CLI.")
    custom_agent: str = Field(default="", description="The definition that Copilot's `agent` names.")
    sandbox: SandboxConfig | None = Field(default=None, description="Where an agent CLI runs.")
    budget: Budget = Field(default_factory=Budget)
    prices: dict[str, Price] = Field(default_factory=dict, description="The user's own, which override the list.")
    timeout_seconds: float = 180

    @property
    def is_cli(self) -> bool:
        return self.backend in AGENT_CLIS

    @property
    def label(self) -> str:
        """The model as reports name it."""
        return f"{self.backend}:{self.model}" if self.model else self.backend
