"""From a `ModelChoice` to a working `Model`."""

import asyncio
import importlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from ghostlab_formats.agents.models import ModelChoice, Role
from ghostlab_formats.security.sandbox import SandboxNeed
from ghostlab_models.endpoint import Endpoint, find_endpoint, no_key
from ghostlab_models.errors import ModelUnavailableError
from ghostlab_models.model import Model
from ghostlab_models.pool import borrowed
from ghostlab_models.settings import ModelSettings
from ghostlab_runtime.work import Work
from ghostlab_sandbox import Sandbox

if TYPE_CHECKING:
    from ghostlab_models.providers.api_model import Wires


def sandbox_needed(choice: ModelChoice) -> SandboxNeed | None:
    """What to lease for an agent CLI. An API backend needs nothing."""
    from ghostlab_models.agents.session import need_of  # Most runs need no adapter of an agent CLI.

    return need_of(choice) if choice.is_cli else None


@asynccontextmanager
async def open_model(
    work: Work, choice: ModelChoice, role: Role, sandbox: Sandbox | None = None
) -> AsyncIterator[Model]:
    """An agent CLI leases its own sandbox unless it is given one. A caller that holds other leases must give one."""
    if choice.is_cli:
        from ghostlab_models.agents.cli_model import open_cli_model

        opening = open_cli_model(work, choice, role, sandbox)
    elif endpoint := find_endpoint(work, choice.provider):
        opening = _open_api_model(work, choice, role, endpoint)
    else:
        raise ModelUnavailableError(no_key(choice))
    async with opening as model:
        yield model


@asynccontextmanager
async def _open_api_model(work: Work, choice: ModelChoice, role: Role, endpoint: Endpoint) -> AsyncIterator[Model]:
    @asynccontextmanager
    async def connect() -> AsyncIterator[tuple["Wires", ModelSettings]]:
        # The vendor's client takes two seconds to import, which the event loop cannot spare.
        provider = await asyncio.to_thread(importlib.import_module, f"ghostlab_models.providers.{endpoint.api}")
        async with provider.connect(work, choice, endpoint) as wires:
            yield wires, ModelSettings.from_environment()

    async with borrowed((work.run_id, endpoint, choice.model), connect) as (wires, settings):
        from ghostlab_models.providers.api_model import ApiModel

        yield ApiModel(work, choice, role, endpoint, wires, settings)
