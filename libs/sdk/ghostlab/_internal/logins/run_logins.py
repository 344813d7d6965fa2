"""Keeps the secrets of a run supplied with an access token for each of its servers."""

import asyncio
import itertools
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from ghostlab._internal.logins import store
from ghostlab._internal.logins.store import LoginSettings
from ghostlab.frontend import frontend, warn
from ghostlab.options import Options
from ghostlab_formats.errors import GhostlabError, UsageError
from ghostlab_formats.security.logins import token_name, tokens_for, ways_in
from ghostlab_formats.security.secrets import SecretMarkers, Secrets
from ghostlab_formats.text.wording import count

if TYPE_CHECKING:
    from ghostlab._internal.logins.accounts import Account

_LOOK_SECONDS = 2
_TOKENS_KEPT = 4
"""A run's secrets have a limit in bytes, and a long run may see hundreds of tokens."""
_MOST_OFFERS = 3


def given_settings(url: str, options: Options) -> LoginSettings:
    """What the flags and the environment say of the OAuth client."""
    client_id = (options.get("oauth_client_id") or os.environ.get("GHOSTLAB_OAUTH_CLIENT_ID", "")).strip()
    return LoginSettings(
        url=url,
        client_id=client_id,
        client_secret=os.environ.get("GHOSTLAB_OAUTH_CLIENT_SECRET", "").strip() if client_id else "",
        issuer=(options.get("oauth_issuer") or os.environ.get("GHOSTLAB_OAUTH_ISSUER", "")).strip(),
        scopes=[scope for scopes in options.get("oauth_scope") or [] for scope in scopes.split()],
    )


def oauth_words(options: Options) -> list[str]:
    """The flags as they would be typed again."""
    pairs = [("--oauth-client-id", options.get("oauth_client_id")), ("--oauth-issuer", options.get("oauth_issuer"))]
    pairs += [("--oauth-scope", scope) for scope in options.get("oauth_scope") or []]
    return [word for flag, value in pairs if value for word in (flag, value)]


class RunLogins:
    def __init__(self, secrets: Secrets, options: Options) -> None:
        self._secrets = secrets
        self._options = options
        self._accounts: dict[str, Account] = {}
        self._prepared: set[str] = set()
        self._url_by_token_name: dict[str, str] = {}
        self._numbers = itertools.count(1)
        self._offers_left = _MOST_OFFERS
        self._lock = asyncio.Lock()

    async def prepare(self) -> None:
        """Before a run is submitted, and after its setup, which may be what starts the server."""
        async with self._lock:
            self._check_flags()
            for url in [url for url in self._secrets.login_urls if url not in self._prepared]:
                try:
                    await self._prepare(url)
                except GhostlabError as error:  # The URL may hold a secret.
                    raise type(error)(SecretMarkers(self._secrets.values, "0").scrub(str(error))) from None
                self._prepared.add(url)

    @contextmanager
    def kept_fresh(self) -> Iterator[None]:
        """Not every server answers an expired token with 401, so none is left to expire."""
        renewing = asyncio.create_task(self._renew_forever())
        try:
            yield
        finally:
            renewing.cancel()

    async def renew(self, refused: str, status: str, challenge: str) -> None:
        """The action RENEW_TOKEN. The new token reaches the lab with the run's secrets, and not in the answer."""
        async with self._lock:
            if (url := self._url_by_token_name.get(refused)) is None:
                raise UsageError("The run asked for a token in place of one that it was never given.")
            if (newest := tokens_for(url, self._secrets.values)[-1]).name == refused:
                self._note(url, await self._next_token(url, newest.value, int(status), challenge))

    def _check_flags(self) -> None:
        given, urls = given_settings("", self._options), self._secrets.login_urls
        if not given.client_id and (self._options.get("oauth_issuer") or given.scopes):
            raise UsageError("--oauth-issuer and --oauth-scope are for --oauth-client-id, or for `ghostlab login`.")
        if self._options.get("oauth_client_id") and not urls:
            raise UsageError("--oauth-client-id is for a server that has a URL and no Authorization header.")
        if given.client_id and urls and not given.client_secret:
            raise UsageError("Set GHOSTLAB_OAUTH_CLIENT_SECRET to the secret or the private key of the OAuth client.")
        if given.client_id and len(urls) > 1 and not given.issuer:
            raise UsageError("Several servers have a URL. Say with --oauth-issuer who may get the client's secret.")

    async def _prepare(self, url: str) -> None:
        if account := await self._program_account(url) or _saved_account(url):
            self._accounts[url] = account
            self._note(url, await self._next_token(url))
            if frontend().detaches and (tokens := await account.tokens()) and tokens.expires_at:
                left = count(round((tokens.expires_at - time.time()) / 60), "minute")
                warn(f"warning: A detached run cannot renew its token, which lasts for another {left}.")
        elif frontend().can_ask:
            self._note(url, "")

    async def _program_account(self, url: str) -> "Account | None":
        if not (given := given_settings(url, self._options)).client_id:
            return None
        from ghostlab._internal.logins.accounts import Account, OtherIssuerError

        try:
            return await Account.of_program(given)
        except UsageError as error:
            # Of an agent's several servers, some are open or have another issuer.
            if len(self._secrets.login_urls) > 1 and isinstance(error, OtherIssuerError):
                return None
            raise

    async def _next_token(self, url: str, refused: str = "", status: int = 0, challenge: str = "") -> str:
        from ghostlab._internal.logins.accounts import Account, LoginNeededError

        # The user may have logged in elsewhere since the run began.
        if account := self._accounts.get(url) or _saved_account(url):
            try:
                self._accounts[url] = account
                return await account.access_token(refused, status, challenge)
            except LoginNeededError:
                is_of_use = account.is_a_persons and await account.could_gain_by_logging_in(status, challenge)
                if not (is_of_use and await self._is_login_wanted(url)):
                    raise
        elif not await self._is_login_wanted(url):
            raise UsageError(ways_in(url))
        account = Account.of_person(account.settings if account else LoginSettings(url=url))
        offers_left, self._offers_left = self._offers_left, 0  # A login that fails is not offered again.
        await account.log_in(status, challenge)
        self._accounts[url], self._offers_left = account, offers_left
        return await account.access_token()

    async def _is_login_wanted(self, url: str) -> bool:
        question = f"{urlsplit(url).netloc} asks you to log in. Do that now, in your browser?"
        is_wanted = self._offers_left > 0 and frontend().can_ask and await frontend().ask(question)
        self._offers_left = self._offers_left - 1 if is_wanted else 0
        return is_wanted

    async def _renew_forever(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            async with self._lock:
                for url, account in self._accounts.items():
                    with suppress(GhostlabError):  # If the server then refuses the old token, `renew` says why.
                        self._note(url, await account.access_token())

    def _note(self, url: str, token: str) -> None:
        known = tokens_for(url, self._secrets.values)
        if known and known[-1].value == token:
            return
        name = token_name(url, next(self._numbers))
        self._secrets.values[name], self._url_by_token_name[name] = token, url
        for old in known[: 1 - _TOKENS_KEPT]:
            del self._secrets.values[old.name]


def _saved_account(url: str) -> "Account | None":
    if (settings := store.saved_settings(url)) is None:
        return None
    from ghostlab._internal.logins.accounts import Account

    return Account.of_person(settings)
