"""Logging in to a server that uses OAuth, and out again."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Unpack

from ghostlab._internal.inputs.targets import prepared_with_listing, preparing_targets
from ghostlab._internal.jobs.access import target_of
from ghostlab._internal.lab.operation import Operation
from ghostlab._internal.logins import store
from ghostlab._internal.logins.run_logins import given_settings
from ghostlab.jobs.job import JOB_FILE, SPEC_FILE, Job, find_job
from ghostlab.jobs.typed_target import TypedTarget, is_url
from ghostlab.options import AnyPath, OAuthOptions
from ghostlab_formats.errors import GhostlabError, UsageError
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.targets.target import Target


@dataclass(frozen=True)
class LoginStatus:
    state: Literal["logged_out", "logged_in", "expired"]
    scopes: tuple[str, ...] = ()


def login_url(
    url: str | None, target: AnyPath | None, server: str | None, spec: AnyPath | None, job: AnyPath | None
) -> str:
    """The server is named as for `check`. With none named, it is that of the job in this folder."""
    is_named = target or spec or job or Path(JOB_FILE).exists() or Path(SPEC_FILE).exists()
    if not (is_url(url) if url else is_named):
        raise UsageError("Give the server's URL, such as https://example.com/mcp.")
    typed = TypedTarget.of(url, target, server, None, None, None)
    if typed.is_given and (spec or job):
        raise UsageError("Name the server once: by its URL, with --target FILE, or as a job.")
    found_job = None if typed.is_given else find_job(spec, job)
    chosen = target_of(found_job) if found_job else typed.resolve()
    if not chosen.is_remote:
        raise UsageError(f"'{chosen.id}' has no URL, so there is nothing to log in to.")
    if (found := _url_to_log_in_to(chosen, found_job)) is None:
        raise UsageError(f"'{chosen.id}' is given a credential of its own, which beats a login. Remove it first.")
    return found


def login_url_of(job: Job) -> str | None:
    """None if the job's target takes no login."""
    target = target_of(job)
    return _url_to_log_in_to(target, job) if target.is_remote else None


def _url_to_log_in_to(target: Target, job: Job | None) -> str | None:
    with preparing_targets({}):
        prepared_with_listing(target, secrets := Secrets(), job.folder if job else None)
    return next(iter(secrets.login_urls), None)


@Operation
async def login(url: str, *, redirect_uri: str | None = None, **options: Unpack[OAuthOptions]) -> LoginStatus:
    """With no client named, it is that of the last login to this server, or one that registers itself."""
    from ghostlab._internal.logins.accounts import Account, with_issuer

    settings = given_settings(url, options)
    if settings.client_id:
        settings = await with_issuer(settings)
    elif earlier := await _earlier_settings(url):
        settings = earlier.model_copy(update={"scopes": settings.scopes, "issuer": settings.issuer or earlier.issuer})
        if settings.client_id and settings.issuer != earlier.issuer:
            raise UsageError("The client of the last login belongs to another issuer. Give --oauth-client-id too.")
    settings.redirect_uri = redirect_uri or settings.redirect_uri
    await Account.of_person(settings).log_in()
    return await login_status.aio(url)


async def _earlier_settings(url: str) -> store.LoginSettings | None:
    """A login that cannot be read makes way for the new one."""
    try:
        await login_status.aio(url)
    except GhostlabError:
        store.remove(url)
    return store.saved_settings(url)


@Operation
async def logout(url: str) -> Literal["revoked", "removed", "absent"]:
    """The tokens are removed, whether or not the authorization server can be told."""
    is_revoked, was_saved = False, store.is_saved(url)
    with suppress(GhostlabError):
        if settings := store.saved_settings(url):
            from ghostlab._internal.logins.accounts import Account

            is_revoked = await Account.of_person(settings).log_out()
    store.remove(url)
    return "revoked" if is_revoked else "removed" if was_saved else "absent"


@Operation
async def login_status(url: str) -> LoginStatus:
    """It asks no server, so a token that was revoked there still counts."""
    if (settings := store.saved_settings(url)) is None:
        return LoginStatus("logged_out")
    from ghostlab._internal.logins.accounts import Account

    status = await Account.of_person(settings).status()
    return LoginStatus("logged_in" if status.state == "authorized" else "expired", status.scopes)
