"""The history database that an operator gives this service, for the runs of all its clients."""

import asyncio

from pydantic import SecretStr

from ghostlab_formats.errors import GhostlabError
from ghostlab_formats.reports.history import RunPoint
from ghostlab_formats.reports.results import Results
from ghostlab_reporting.history.location import Location, locate
from ghostlab_runtime.settings import EnvironmentSettings
from ghostlab_runtime.work import Work


class HistorySettings(EnvironmentSettings):
    database_url: SecretStr | None = None


def operator_database() -> Location | None:
    url = HistorySettings.from_environment().database_url
    return locate(url.get_secret_value()) if url else None


async def remember(work: Work, results: Results, verdict: str | None) -> list[RunPoint]:
    """Records the run and returns those before it. A database that is down costs a warning, never the run."""
    try:
        return await asyncio.to_thread(_remember, work, results, verdict)
    except GhostlabError as error:
        await work.progress("warning", f"The lab's history does not hold this run. {error}")
        return []


def _remember(work: Work, results: Results, verdict: str | None) -> list[RunPoint]:
    location = operator_database()
    if location is None or results.partial:
        return []
    # SQLAlchemy is slow to import, and most runs have no database.
    from ghostlab_reporting.history import store

    store.record(location, results.model_copy(update={"run_id": work.run_id}), verdict)
    return store.earlier_runs(location, results.id, before=results.generated_at)
