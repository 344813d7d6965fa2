"""Every model request passes a meter, which enforces the budget, records a span and books what was used."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass

from ghostlab_formats.agents.models import Budget, ModelChoice, Role, Usage
from ghostlab_formats.agents.prices import cost_of, require_price
from ghostlab_formats.errors import BudgetExceededError
from ghostlab_models.reservations import reserved
from ghostlab_models.spending import book, budget_reached
from ghostlab_runtime import tracing
from ghostlab_runtime.spans import Span
from ghostlab_runtime.work import Work


@dataclass
class MeteredCall:
    """Filled in by the caller once the provider has answered."""

    span: Span
    tokens: Usage | None = None
    cache_write_tokens: int = 0


class Meter:
    def __init__(self, work: Work, choice: ModelChoice, role: Role) -> None:
        self._work = work
        self._choice = choice
        self._role = role
        self.usage = Usage()

    async def check_budget(self) -> None:
        if reason := await budget_reached(self._work, self._choice.budget):
            raise BudgetExceededError(f"Stopped: {reason}.")

    @asynccontextmanager
    async def request(self, model: str, most: Callable[[], Usage]) -> AsyncIterator[MeteredCall]:
        """Around one request, which may use `most`. An agent CLI may ask for other models than the chosen one."""
        require_price(self._choice, model)
        async with self._room_for(model, most), self._metered(model) as metered:
            yield metered

    def _room_for(self, model: str, most: Callable[[], Usage]) -> AbstractAsyncContextManager[None]:
        if (choice := self._choice).budget == Budget():
            return nullcontext()
        tokens = most()
        tokens.cost_usd = cost_of(choice, model, tokens)
        return reserved(self._work, choice.budget, tokens, choice.timeout_seconds)

    async def record(self, model: str, tokens: Usage) -> None:
        """For requests that the lab learns of afterwards."""
        async with self._metered(model) as metered:
            metered.tokens = tokens

    @asynccontextmanager
    async def _metered(self, model: str) -> AsyncIterator[MeteredCall]:
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": self._choice.provider.api,
            "gen_ai.request.model": model,
            "ghostlab.role": self._role,
        }
        with tracing.span(f"chat {model}", attributes, kind="client") as span:
            metered = MeteredCall(span)
            yield metered
            if metered.tokens:
                cost = cost_of(self._choice, model, metered.tokens, metered.cache_write_tokens)
                used = metered.tokens.model_copy(update={"cost_usd": cost})
                span.set_attribute("gen_ai.usage.input_tokens", used.input_tokens)
                span.set_attribute("gen_ai.usage.output_tokens", used.output_tokens)
                if cost is not None:
                    span.set_attribute("ghostlab.cost_usd", cost)
                self.usage += used
                await book(self._work, self._role, used)
