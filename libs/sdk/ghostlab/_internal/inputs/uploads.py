"""Adds to a sandbox configuration what only the user's machine knows: files, variables and where the user stands."""

import asyncio
import os
import posixpath
import re
import subprocess
from collections.abc import Awaitable, Callable
from pathlib import Path, PurePosixPath

from ghostlab._internal.inputs.upstream import send_replies
from ghostlab_formats.blob import Blob
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import UsageError
from ghostlab_formats.files import temporary_path
from ghostlab_formats.parsing.reader import read_data
from ghostlab_formats.security.sandbox import SANDBOX_ROOT, SandboxConfig, Staged, Upload
from ghostlab_formats.security.secrets import Secrets
from ghostlab_sandbox.archives import pack_tree
from ghostlab_sandbox.private_files import is_env_file, private_files_in, secrets_of

Uploader = Callable[[Path], Awaitable[Blob]]

_ALWAYS_PASSED = ("GHOSTLAB_", "REHEARSAL_")
_BUILD_FILE = re.compile(r"^[./]|(Docker|Container)file")
_THE_LABS_OWN = re.compile(r"TOKEN|KEY|SECRET|PASSWORD|AUTH|GATEWAY|NATS|_DB$|_URL$")


async def stage_sandbox(config: SandboxConfig, base: Path, upload: Uploader, secrets: Secrets) -> SandboxConfig:
    """The configuration to put in a request. `base` is the folder of the file that it was read from."""
    if _BUILD_FILE.search(config.image):
        raise UsageError(f"sandbox.image: {config.image} is a path. Build and push the image, and give its reference.")
    staged = Staged(
        cwd=str(Path.cwd()),
        home=str(Path.home()),
        path=os.environ.get("PATH", os.defpath),
        env=_passed_variables(config, secrets),
        archives=[await _send(item, base, upload, secrets, bool(config.respect_git_ignore)) for item in config.uploads],
        upstream=await send_replies(config, base, upload),
        policy=_read_policy(base / Path(config.policy).expanduser()) if config.policy else None,
    )
    return config.model_copy(update={"staged": staged})


def _read_policy(path: Path) -> JsonObject:
    if not isinstance(policy := read_data(path), dict):
        raise UsageError(f"{path} is not an OpenShell policy: it must be a mapping that starts with `version: 1`.")
    return policy


def _passed_variables(config: SandboxConfig, secrets: Secrets) -> dict[str, str]:
    ours = [name for name in os.environ if name.startswith(_ALWAYS_PASSED) and not _THE_LABS_OWN.search(name)]
    allowed = {name: os.environ[name] for name in config.env_allowlist if name in os.environ}
    for name, value in allowed.items():
        secrets.remember_if_secret(name, value)
    return {name: os.environ[name] for name in ours} | allowed


async def _send(item: Upload, base: Path, upload: Uploader, secrets: Secrets, respect_git_ignore: bool) -> Blob:
    source = base / Path(item.source).expanduser()
    if not source.exists():
        raise UsageError(f"sandbox.uploads: {source} does not exist. Correct `source`, which is relative to {base}.")
    target = item.target or f"{SANDBOX_ROOT}/workspace/{source.resolve().name}"
    if source.is_file() and (target.endswith("/") or target == SANDBOX_ROOT):
        target = posixpath.join(target, source.name)
    ignored = _ignored_by_git(source) if respect_git_ignore and source.is_dir() else set()
    ignored |= {posixpath.normpath(path) for path in item.exclude}
    private = await asyncio.to_thread(private_files_in, source)
    hidden = {path.relative_to(source).as_posix(): text for path, text in private.hidden.items()}
    for path in private.env_files if source.is_dir() else filter(is_env_file, [source]):
        inside = PurePosixPath(path.relative_to(source).as_posix())
        if ignored.isdisjoint(map(str, (inside, *inside.parents))):
            secrets.values |= secrets_of(path, posixpath.normpath(posixpath.join(target, inside)))
    stand_ins = {path: text for path, text in hidden.items() if text is not None}
    with temporary_path() as archive:
        name = posixpath.relpath(target, SANDBOX_ROOT)
        try:
            with archive.open("wb") as into:
                await asyncio.to_thread(pack_tree, source, name, into, {*ignored, *hidden}.__contains__, stand_ins)
        except OSError as error:
            raise UsageError(f"sandbox.uploads: cannot read {error.filename or source}: {error.strerror}.") from None
        return await upload(archive)


def _ignored_by_git(folder: Path) -> set[str]:
    # A repository's own configuration can name a file monitor, which git would run here, outside any sandbox.
    command = "git -c core.fsmonitor=false ls-files -z --others --ignored --exclude-standard --directory"
    listing = subprocess.run(command.split(), cwd=folder, capture_output=True, check=False)
    return {path.rstrip("/") for path in os.fsdecode(listing.stdout).split("\0") if path}
