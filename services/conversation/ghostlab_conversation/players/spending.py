"""What a hand-written command spends on models: counted by the proxy if it names a `model`, else taken on its word."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from ghostlab_conversation.players.base import PlayerContext
from ghostlab_formats.agents.models import Usage
from ghostlab_formats.errors import GhostlabError
from ghostlab_models.endpoint import no_key
from ghostlab_models.errors import ModelUnavailableError
from ghostlab_models.spending import book

if TYPE_CHECKING:
    from ghostlab_models.proxy import ModelProxy


class Spending:
    def __init__(self, context: PlayerContext) -> None:
        self.usage = Usage()
        self.env: dict[str, str] = {}
        self.failure: GhostlabError | None = None
        """Why the model could not be used, whatever the command makes of that."""
        self._context = context

    async def note(self, stated: Usage, *, is_total: bool) -> None:
        """After each turn, with what the command's output says."""
        if stated.tokens:
            used = (stated.since(self.usage) if is_total else stated).model_copy(update={"cost_usd": None})
            used.requests = max(used.requests, 1)
            self.usage += used
            await book(self._context.work, self._context.role, used)


class _Metered(Spending):
    def __init__(self, context: PlayerContext, proxy: "ModelProxy") -> None:
        super().__init__(context)
        self.env = proxy.env
        self._proxy = proxy

    async def note(self, stated: Usage, *, is_total: bool) -> None:
        self.usage, self.failure = self._proxy.meter.usage, self._proxy.failure


@asynccontextmanager
async def open_spending(context: PlayerContext) -> AsyncIterator[Spending]:
    choice = context.participant.model
    if choice is None:
        yield Spending(context)
        return
    from ghostlab_models.proxy import open_proxy  # aiohttp is slow to import.

    async with open_proxy(context.work, choice, context.role, context.leased()) as proxy:
        if proxy is None:
            raise ModelUnavailableError(no_key(choice))
        yield _Metered(context, proxy)
