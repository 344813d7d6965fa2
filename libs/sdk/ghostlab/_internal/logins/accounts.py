"""Tokens for one server, through the MCP SDK's OAuth client. It takes a second to import, so import this late."""

import asyncio
import logging
import re
import threading
import time
import uuid
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Self
from urllib.parse import urlsplit

import httpx2
import jwt
from mcp.client import oauth

from ghostlab._internal.logins import store
from ghostlab._internal.logins.store import LoginSettings
from ghostlab.frontend import say
from ghostlab_formats.errors import GhostlabError, HarnessError, UsageError
from ghostlab_formats.security.logins import login_command
from ghostlab_formats.text.commands import join_command

USUAL_REDIRECT_URI = "http://127.0.0.1:8765/callback"
"""For a client that was registered by hand, which needs an address that stays the same."""

_CLIENT_NAME = "Ghostlab"
_RETRY_PAUSES = (1, 3)
_LONGEST_PAUSE = 15
_ASSERTION_SECONDS = 300
_FOR_PROGRAMMERS = re.compile(r"\. [^.]*(ServerSettings|\w=).*", re.DOTALL)
_FIXED_KEY = "If the server takes a fixed key, give that with --header."
_REMEDIES = {
    "insecure_server_url": "Tokens go only to https:// URLs, and to this machine.",
    "metadata_not_found": _FIXED_KEY,
    "registration_refused": _FIXED_KEY,
    "invalid_settings": f"Write --redirect-uri as in {USUAL_REDIRECT_URI}.",
    "network_error": "Check that it is running, and that this machine can reach it and trusts its certificate.",
    "port_unavailable": "Free the port, or give another with --redirect-uri.",
}

# What it logs as a warning reaches the user as an error or a result.
logging.getLogger("mcp.client.oauth").addHandler(logging.NullHandler())


class LoginNeededError(UsageError):
    """Only a person with a browser can get the next token."""


class OtherIssuerError(UsageError):
    """The server does not use the authorization server that the client is registered with."""


class Account:
    def __init__(self, settings: LoginSettings, auth: oauth.UserAuth, *, is_a_persons: bool) -> None:
        self.settings = settings
        self.is_a_persons = is_a_persons
        self._auth = auth

    @classmethod
    def of_person(cls, settings: LoginSettings) -> Self:
        has_document = settings.client_id.startswith("https://") and not settings.client_secret
        with _explained(f"The login to {settings.host} cannot work"):
            chosen = oauth.ServerSettings(
                client=_client(settings) if settings.client_id and not has_document else None,
                client_registration="metadata_document" if has_document else "auto",
                issuer=settings.issuer or None,
                scopes=settings.scopes or None,
                redirect_uri=settings.redirect_uri or (USUAL_REDIRECT_URI if settings.client_id else None),
                # The login runs for one issuer and waits for one answer, so there is no other to mix it up with.
                allow_fixed_redirect_uri=bool(settings.redirect_uri or settings.client_id),
            )
            tokens = oauth.FileOAuthStore(store.private_folder_of(settings.url), encryption_key=None)
            auth = _auth(settings.url, chosen, tokens, settings.client_id if has_document else None)
        return cls(settings, auth, is_a_persons=True)

    @classmethod
    async def of_program(cls, settings: LoginSettings) -> Self:
        """The client credentials grant. Its tokens are kept in memory."""
        with _explained(f"The client {settings.client_id} cannot log in to {settings.host}"):
            found = await _discover(settings)
            settings = settings.model_copy(update={"issuer": found.authorization_server.issuer})
            chosen = oauth.ServerSettings(
                client=_client(settings),
                grant=oauth.client_credentials,
                scopes=settings.scopes or found.scopes,
                resource=found.resource,
            )
            return cls(settings, _auth(settings.url, chosen, oauth.InMemoryOAuthStore()), is_a_persons=False)

    async def access_token(self, refused: str = "", status: int = 0, challenge: str = "") -> str:
        """One that is not about to expire, and that is not `refused`."""
        answer = self._challenge(status, challenge)
        remedy = await self._remedy(answer)
        with _explained(f"There is no valid token for {self.settings.host}", remedy):
            for pause in _RETRY_PAUSES:
                try:
                    return await self._auth.get_access_token(rejected_token=refused or None, challenge=answer)
                except oauth.OAuthUnavailableError as error:
                    await asyncio.sleep(min(error.retry_after or pause, _LONGEST_PAUSE))
            return await self._auth.get_access_token(rejected_token=refused or None, challenge=answer)

    async def could_gain_by_logging_in(self, status: int, challenge: str) -> bool:
        """A scope that was asked for and not granted would not be granted now."""
        answer, tokens = self._challenge(status, challenge), await self.tokens()
        is_step_up = answer is not None and answer.insufficient_scope
        return not (answer and tokens and is_step_up and set(answer.scopes) <= set(tokens.requested_scopes))

    async def log_in(self, status: int = 0, challenge: str = "") -> None:
        """In the browser. A login that fails leaves the earlier one as it was."""
        url = self.settings.url
        try:
            with _explained(f"The login to {self.settings.host} failed"):
                await oauth.authorize_in_browser(self._auth, self._challenge(status, challenge), open_url=_open)
            store.save_settings(self.settings)
        finally:
            if not store.is_saved(url):
                store.remove(url)

    async def log_out(self) -> bool:
        """Whether the authorization server revoked the tokens too."""
        with _explained(f"The tokens for {self.settings.host} cannot be revoked"):
            return await self._auth.delete_tokens()

    async def tokens(self) -> oauth.Tokens | None:
        with _explained(f"The login to {self.settings.host} cannot be read"):
            return await self._auth.get_tokens()

    async def status(self) -> oauth.AuthStatus:
        with _explained(f"The login to {self.settings.host} cannot be read"):
            return await self._auth.status()

    def _challenge(self, status: int, header: str) -> oauth.Challenge | None:
        response = httpx2.Response(status, headers={b"www-authenticate": header.encode(errors="replace")})
        return oauth.Challenge.from_response(response, self.settings.url)

    async def _remedy(self, challenge: oauth.Challenge | None) -> str:
        needed = challenge.scopes if challenge and challenge.insufficient_scope else ()
        held = (await self.status()).scopes if needed else ()
        flags = [word for scope in dict.fromkeys([*held, *needed]) for word in ("--oauth-scope", scope)]
        if self.is_a_persons:
            return f"Run {login_command(self.settings.url, *flags if needed else ())}."
        if needed:
            return f"Allow the client that, and give {join_command(flags)}."
        return "Check --oauth-client-id, --oauth-scope and GHOSTLAB_OAUTH_CLIENT_SECRET."


async def with_issuer(settings: LoginSettings) -> LoginSettings:
    """A client's secret goes to one issuer for good, whichever the server names later."""
    with _explained(f"The login to {settings.host} failed"):
        return settings.model_copy(update={"issuer": (await _discover(settings)).authorization_server.issuer})


async def _discover(settings: LoginSettings) -> oauth.Discovery:
    chosen = oauth.ServerSettings()
    if settings.issuer:
        # Given as a client's, it must be among those that the server lists.
        chosen = replace(chosen, client=oauth.RegisteredClient(issuer=settings.issuer, client_id=settings.client_id))
    return await _auth(settings.url, chosen, oauth.InMemoryOAuthStore()).discover()


def _auth(
    url: str, settings: oauth.ServerSettings, tokens: oauth.OAuthStore, client_metadata_url: str | None = None
) -> oauth.UserAuth:
    is_local = urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")
    return oauth.OAuthApp(
        _CLIENT_NAME,
        store=tokens,
        server_settings={url: settings},
        client_metadata_url=client_metadata_url,
        http_client_factory=partial(httpx2.AsyncClient, trust_env=not is_local),
    ).auth(url, user_id="local")


def _client(settings: LoginSettings) -> oauth.RegisteredClient:
    known = partial(oauth.RegisteredClient, issuer=settings.issuer, client_id=settings.client_id)
    if not settings.client_secret.startswith("-----BEGIN"):
        return known(client_secret=settings.client_secret or None)
    key, algorithm = _signing_key(settings.client_secret)

    async def sign(audience: str) -> str:
        now = int(time.time())
        claims = {"iss": settings.client_id, "sub": settings.client_id, "aud": audience, "jti": uuid.uuid4().hex}
        return jwt.encode(claims | {"iat": now, "exp": now + _ASSERTION_SECONDS}, key, algorithm)

    return known(assertion_provider=sign)


def _signing_key(pem: str) -> tuple[str, str]:
    """With its algorithm. CI systems often hold a key's line breaks as `\\n`."""
    key = pem.replace("\\n", "\n")
    for algorithm in ("RS256", "ES256", "ES384", "ES512", "EdDSA"):
        try:
            jwt.encode({}, key, algorithm)
        except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
            continue
        return key, algorithm
    raise UsageError("GHOSTLAB_OAUTH_CLIENT_SECRET is not a private RSA, EC or Ed25519 key without a passphrase.")


async def _open(link: str) -> None:
    say(f"Log in with your browser. If it does not open, go to {link}")
    # Some browsers return only when they are closed.
    threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()


@contextmanager
def _explained(what: str, remedy: str = "") -> Iterator[None]:
    try:
        yield
    except oauth.PreRegistrationRequiredError as error:
        raise UsageError(
            f"{error.issuer} does not let clients register themselves. Register one there with the redirect URI "
            f"{USUAL_REDIRECT_URI}, and give --oauth-client-id ID to `ghostlab login`. {_FIXED_KEY}"
        ) from None
    except oauth.OAuthError as error:
        cause = _FOR_PROGRAMMERS.sub("", str(error)).rstrip(".")
        raise _kind_of(error)(f"{what}. {cause}. {remedy or _REMEDIES.get(error.reason, '')}".strip()) from None
    except ValueError as error:
        raise UsageError(f"{what}: {error}.") from None


def _kind_of(error: oauth.OAuthError) -> type[GhostlabError]:
    # A server that refuses one new token after another would refuse that of a new login too.
    if isinstance(error, oauth.AuthorizationRequiredError) and error.reason != "token_rejected":
        return LoginNeededError
    if isinstance(error, oauth.OAuthUnavailableError):
        return HarnessError
    return OtherIssuerError if error.reason == "issuer_not_listed" else UsageError
