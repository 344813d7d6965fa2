"""The folders and files that a server works in."""

import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from ghostlab_discovery.values.words import is_place, words
from ghostlab_formats.security.sandbox import SANDBOX_ROOT
from ghostlab_sandbox import Sandbox, TooLargeError

MOST_LISTED = 200
MOST_SEARCHED = 2000
MOST_LOOKED_UP = 2
LARGEST_TEXT = 1_000_000

_PROGRAM = re.compile(r"\.(py|[cm]?js|ts|jar)$")
_FILE_NAME = re.compile(r"\w[\w/-]*\.[a-z]\w{0,4}")
_CONFINING = {"root", "allow", "allowed", "repo", "repository", "workspace", "vault", "base", "sandbox", "jail"}


@dataclass
class Places:
    cwd: str = ""
    is_in_an_image: bool = False
    named: list[str] = field(default_factory=list)
    """The folders that the server's command line and variables name."""
    roots: list[str] = field(default_factory=list)
    """Those of them that are given as a boundary, and not as a mere default."""
    files: list[str] = field(default_factory=list)
    """What a sealed sandbox holds in the named folders, or else in the working folder."""
    listed: list[str] = field(default_factory=list)
    """The folders that hold what the server's own listings name, or where its refusals say that it looked."""
    text_extensions: set[str] = field(default_factory=set)
    """Those of its listed files that are plain text."""

    @property
    def workspace(self) -> str:
        """The working folder, unless that is the root of an image, which is no folder to search or empty."""
        return SANDBOX_ROOT if self.is_in_an_image and self.cwd == "/" else self.cwd

    @property
    def folder(self) -> str:
        """Where new files go."""
        return next(iter([*self.named, *self.listed]), self.cwd)


async def find_places(settings: Iterable[tuple[str, str]], cwd: str, sandbox: Sandbox | None) -> Places:
    """Only a sealed sandbox is given, and looked into."""
    places = Places(sandbox.path(cwd) if sandbox else cwd, bool(sandbox and sandbox.record.image))
    if sandbox:
        await sandbox.snapshot()  # Later ones tell what was written since this first one.
    for name, value in settings:
        if _PROGRAM.search(value) or "://" in value or not (value.startswith(("/", ".")) or is_place(name)):
            continue
        path = posixpath.normpath(posixpath.join(places.cwd, value))
        listed = await sandbox.list_files(path, MOST_LISTED) if sandbox else []
        if listed or (sandbox is None and "." not in posixpath.basename(path)):
            places.named.append(path)
            places.files += [each for each in listed if not each.endswith("/")]
            is_a_boundary = not name or not _CONFINING.isdisjoint(words(name))
            places.roots += [path] if is_a_boundary and "default" not in words(name) else []
    if sandbox and not places.named:
        places.files = [
            each for each in await sandbox.list_files(places.workspace, MOST_LISTED) if not each.endswith("/")
        ]
    return places


async def learn_from_a_listing(names: Iterable[str], places: Places, sandbox: Sandbox) -> None:
    """A server may keep its files in a folder that no setting names."""
    for name in islice(filter(_FILE_NAME.fullmatch, names), MOST_LOOKED_UP):
        if (path := await locate(name, places, sandbox)).endswith(f"/{name}"):
            places.listed.append(path.removesuffix(f"/{name}"))
            with suppress(OSError, TooLargeError):
                if b"\0" not in await sandbox.read_file(path, limit=LARGEST_TEXT):
                    places.text_extensions.add(posixpath.splitext(name)[1])


async def locate(value: str, places: Places, sandbox: Sandbox) -> str:
    """A bare name may be that of a file anywhere below, to which the server adds an extension."""
    if value.startswith("/") or value == ".":
        return posixpath.normpath(posixpath.join(places.folder, value))
    ending = re.compile(rf"/{re.escape(posixpath.normpath(value))}(\.\w{{1,5}})?/?$")
    written = (await sandbox.snapshot()).differences
    if found := next((path for path, (_, state) in written.items() if state and ending.search(path)), None):
        return found
    for folder in dict.fromkeys([*places.named, places.cwd]):
        if found := next(filter(ending.search, await sandbox.list_files(folder, MOST_SEARCHED)), None):
            return found.rstrip("/")
    return ""
