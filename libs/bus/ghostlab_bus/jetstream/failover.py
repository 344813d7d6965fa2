"""Leaving a NATS node that is of no more use, for the next one."""

import asyncio
import logging

import nats.errors
from nats.aio.client import Client
from nats.aio.transport import TcpTransport

_PROBE_SUBJECT = "ghostlab.state.probe"
_PROBE_SECONDS = 3.0
_FAILED_PROBES = 4
"""Together they outlast an election."""

log = logging.getLogger("ghostlab")


class FailoverClient(Client):
    async def _attempt_reconnect(self) -> None:
        # nats-py would first wait until its unsent data has left, which on a dead link is many minutes.
        if isinstance(self._transport, TcpTransport) and (writer := self._transport._io_writer):
            writer.transport.abort()
        await super()._attempt_reconnect()

    async def leave_isolated_nodes(self) -> None:
        """A node that is cut off from its cluster still answers pings and some reads. Only a write shows it up."""
        failures = 0
        while not self.is_closed:
            is_stored, _ = await asyncio.gather(self._can_store(), asyncio.sleep(_PROBE_SECONDS))
            failures = 0 if is_stored or not self.is_connected else failures + 1
            if failures == _FAILED_PROBES:
                log.warning("this NATS node stores nothing, so the next one is tried")
                failures = 0
                await self.force_reconnect()

    async def _can_store(self) -> bool:
        try:
            await self.jetstream().publish(_PROBE_SUBJECT, timeout=_PROBE_SECONDS)
        except (nats.errors.Error, TimeoutError):
            return False
        return True
