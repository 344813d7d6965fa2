"""The ways in which frames reach a server. Each transport puts what comes back into an Inbox, unread."""

from typing import Protocol

from ghostlab_formats.document import JsonObject


class Transport(Protocol):
    async def send(self, message: JsonObject) -> None:
        """May last until the reply has come. Raises NoReplyError when none can."""

    async def listen(self) -> None:
        """Receives what the server sends by itself, for as long as it does."""

    async def close(self, *, politely: bool) -> None: ...
