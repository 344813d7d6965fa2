"""The public client: list, watch and cancel runs, and subscribe to events."""

import os
from collections.abc import AsyncGenerator, Callable, Iterable
from contextlib import aclosing
from pathlib import Path
from typing import Self

from ghostlab_client.connection import GatewayConnection
from ghostlab_client.events import Event, Run, event_from_wire, run_from_wire
from ghostlab_client.lab import Lab
from ghostlab_client.run_folder import JOURNAL
from ghostlab_formats.document import json_bytes, well_formed
from ghostlab_formats.errors import UsageError
from ghostlab_formats.files import replacing
from ghostlab_wire.v1 import gateway_pb2 as api


def connect(gateway: str | None, token: str | None = None, ca_file: str | Path | None = None) -> GatewayConnection:
    gateway = gateway or os.environ.get("GHOSTLAB_GATEWAY")
    if not gateway:
        raise UsageError(
            "This needs a running lab. Give --gateway HOST:PORT or set GHOSTLAB_GATEWAY; `ghostlab up` starts one."
        )
    ca_file = ca_file or os.environ.get("GHOSTLAB_CA_FILE")
    return GatewayConnection.open(
        gateway, token or os.environ.get("GHOSTLAB_TOKEN"), Path(ca_file) if ca_file else None
    )


class Client:
    """`async with Client() as lab:`. The defaults are GHOSTLAB_GATEWAY, GHOSTLAB_TOKEN and GHOSTLAB_CA_FILE.

    Every method raises GhostlabError, and rides out a restart of the lab.
    """

    def __init__(
        self, gateway: str | None = None, *, token: str | None = None, ca_file: str | Path | None = None
    ) -> None:
        self._where = (gateway, token, ca_file)
        self._opened: GatewayConnection | None = None

    async def __aenter__(self) -> Self:
        self._opened = connect(*self._where)
        return self

    async def __aexit__(self, *_: object) -> None:
        connection, self._opened = self._connection, None
        await connection.close()

    @property
    def _connection(self) -> GatewayConnection:
        if self._opened is None:
            raise UsageError("A Client works only inside `async with Client(...) as lab:`.")
        return self._opened

    async def runs(self, limit: int = 50) -> list[Run]:
        """The latest runs, newest first."""
        response = await self._connection.call(self._connection.stub.ListRuns, api.ListRunsRequest(limit=limit))
        return [run_from_wire(run) for run in response.runs]

    async def watch(
        self, run_id: str, folder: str | Path | None = None, on_event: Callable[[Event], object] | None = None
    ) -> Event:
        """Follows a run from its start, writes its files into `folder`, and returns its `run_finished` event.

        A run that was cancelled or broke off has no report, so its finished rows go into `results.partial.jsonl`.
        """
        events = Lab(self._connection).follow(well_formed(run_id), Path(folder) if folder else None, on_event)
        has_rows = False
        async for event in events:
            last = event
            has_rows |= event.HasField("case_finished") and bool(event.document)
        if folder and has_rows and last.run_finished.HasField("failure"):
            await self._save_rows(run_id, Path(folder) / JOURNAL)
        return event_from_wire(last)

    async def _save_rows(self, run_id: str, path: Path) -> None:
        with replacing(path) as file:
            async for event in self.events(run_id, types=["case_finished"], follow=False):
                if event.document:
                    file.write(json_bytes(event.document) + b"\n")

    async def cancel(self, run_id: str) -> bool:
        """Stops a run, which keeps what has finished. False if it had already ended."""
        return await Lab(self._connection).cancel(well_formed(run_id))

    async def events(
        self,
        run_id: str | None = None,
        *,
        types: Iterable[str] = (),
        after: int = 0,
        durable: str | None = None,
        follow: bool = True,
    ) -> AsyncGenerator[Event, None]:
        """Events of one run or of all, after the sequence number `after`.

        Under a `durable` name, an event counts as read when the next one is asked for, and the next subscription of
        that name starts after it.
        """
        connection = self._connection
        request = api.SubscribeRequest(
            run_id=well_formed(run_id or ""),
            types=map(well_formed, types),
            after_sequence=after,
            durable_name=well_formed(durable or ""),
            follow=follow,
        )
        async with aclosing(connection.stream(connection.stub.Subscribe, request)) as responses:
            async for response in responses:
                request.after_sequence = sequence = response.event.sequence
                yield event_from_wire(response.event)
                if durable:
                    read = api.AcknowledgeEventsRequest(durable_name=request.durable_name, sequence=sequence)
                    await connection.call(connection.stub.AcknowledgeEvents, read)
