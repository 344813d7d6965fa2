"""The user's OAuth login to one server. The run's client holds it, and gives the lab only access tokens."""

import math
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field

from ghostlab_formats.errors import GhostlabError, InterruptedWorkError
from ghostlab_formats.security.logins import RENEW_TOKEN, Token, login_command, tokens_for, ways_in
from ghostlab_mcp.waiting import LabTime
from ghostlab_runtime.work import Work

_LOOK_SECONDS = 5
"""The client renews a token shortly before it expires, and tells nobody."""
_MOST_TRIES = 4


class NoTokenError(Exception):
    """Its text says what the user can do."""


@dataclass
class Refusals:
    """Of one request."""

    count: int = 0
    renewed_for: set[int] = field(default_factory=set)
    """HTTP statuses: a token may first have expired, and then lack a scope."""


class Login:
    def __init__(self, work: Work, url: str, lab_time: LabTime) -> None:
        self._work = work
        self._url = url
        self._lab_time = lab_time
        self._looked = -math.inf

    @property
    def token(self) -> Token:
        """It has no name if the run's client offers no login."""
        return next(reversed(tokens_for(self._url, self._work.secrets)), Token("", ""))

    async def fresh_token(self) -> Token:
        if self.token.value and time.monotonic() > self._looked + _LOOK_SECONDS:
            self._looked = time.monotonic()
            async with self._lab_time.taken():
                with suppress(InterruptedWorkError):
                    await self._work.reload_secrets()
        return self.token

    async def replace(self, refused: Token, status: int, challenge: str, refusals: Refusals) -> None:
        """Returns once there is another token to try."""
        refusals.count += 1
        if not refused.name:
            raise NoTokenError(ways_in(self._url))
        if self._work.detached:
            raise NoTokenError(
                f"A detached run cannot renew its token. Run {login_command(self._url)}, and start it again."
            )
        async with self._lab_time.taken():
            await self._work.reload_secrets()
            if self.token == refused and status not in refusals.renewed_for:
                refusals.renewed_for.add(status)
                await self._ask_client(refused, status, challenge)
        if self.token == refused or refusals.count >= _MOST_TRIES:
            raise NoTokenError(f"It refuses a new token too. Run {login_command(self._url)} to log in again.")

    async def _ask_client(self, refused: Token, status: int, challenge: str) -> None:
        arguments = {"refused": refused.name, "status": str(status), "challenge": challenge}
        try:
            await self._work.ask_client(RENEW_TOKEN, key=uuid.uuid4().hex, arguments=arguments)
        except InterruptedWorkError:
            raise
        except GhostlabError as error:
            raise NoTokenError(str(error)) from None
        await self._work.reload_secrets()
