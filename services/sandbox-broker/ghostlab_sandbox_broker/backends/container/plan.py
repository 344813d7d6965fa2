"""What one container is to hold, and the archive that takes the user's files there."""

import io
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import IO

from ghostlab_formats.errors import UsageError
from ghostlab_formats.security.sandbox import Program
from ghostlab_sandbox.archives import add_files
from ghostlab_sandbox_broker.backends.container.runtime import HOME

ORIGINALS = f"{HOME}/originals"
MOST_COPIED_FILES = 100_000
MOST_COPIED_BYTES = 1024**3


@dataclass(kw_only=True)
class Plan:
    image: str
    """As the user names it."""
    programs: list[Program]
    user: str | None = None
    """As `--user` takes it. None is an account of the lab's own."""
    options: list[str] = field(default_factory=list)
    """For `create`."""
    env: dict[str, str] = field(default_factory=dict)
    copies: dict[str, Path | None] = field(default_factory=dict)
    """By its path in the container, what takes the place of whatever the image has there. None is an empty folder."""
    read_only: list[str] = field(default_factory=list)
    """The folders among the copies that programs cannot change."""
    bound_files: dict[str, Path] = field(default_factory=dict)
    """By its path in the container, each file of the user's that `options` mount read-only."""
    writable: list[str] | None = None
    """If given, programs can write nowhere else."""
    hidden: dict[Path, str | None] = field(default_factory=dict)
    """Left out of the copies. A text is shown in the file's place."""
    folders: list[str] = field(default_factory=list)
    """Made if need be, and given to the user."""
    links: dict[str, str] = field(default_factory=dict)
    mounts: list[str] = field(default_factory=list)
    """Where `options` mount something that holds nothing of the user's."""
    drops_capabilities: bool = False
    secrets: dict[str, str] = field(default_factory=dict)

    @property
    def targets(self) -> list[str]:
        """A folder comes before what is mounted in it."""
        return sorted(self.copies)

    @property
    def twins(self) -> dict[str, str]:
        """For each read-only folder, where its volume is mounted a second time, for the supervisor to write to."""
        return {target: f"{HOME}/twins/{number}" for number, target in enumerate(self.read_only)}


def inside(path: PurePath) -> str:
    """Where a path of this machine is in a container: in the same place, but that `C:\\a` becomes `/C/a`."""
    drive = path.drive.strip("\\:").replace("\\", "/")
    return "/".join(["", *filter(None, [drive, *path.parts[1:]])]) or "/"


def pack(plan: Plan, runtime: bytes, into: IO[bytes]) -> None:
    """Sockets and devices are left out, and links stay links."""
    into.write(runtime)
    into.seek(0)
    count = size = 0
    with tarfile.open(fileobj=into, mode="a") as archive:
        for number, target in enumerate(plan.targets):
            source = plan.copies[target]
            for path in _paths_in(source, plan.hidden) if source else ():
                name = PurePath(ORIGINALS[1:], str(number), path.relative_to(source or path)).as_posix()
                if (text := plan.hidden.get(path)) is not None:
                    add_files(archive, {name: text}, 0o644)
                    continue
                count, size = count + 1, size + _add(archive, path, name, MOST_COPIED_BYTES - size)
                if count > MOST_COPIED_FILES or size > MOST_COPIED_BYTES:
                    raise UsageError(
                        f"{source} is too large to copy into a container: the limits are {MOST_COPIED_FILES:,} "
                        "files and 1 GiB. Name a smaller folder, or pass --sandbox local to use the real one."
                    )
    into.seek(0)


def _paths_in(path: Path, hidden: dict[Path, str | None]) -> Iterator[Path]:
    if hidden.get(path, "") is not None:
        yield path
        for child in sorted(_listing(path)):
            yield from _paths_in(child, hidden)


def _listing(path: Path) -> list[Path]:
    try:
        return [] if path.is_symlink() else list(path.iterdir())
    except OSError:
        return []


def _add(archive: tarfile.TarFile, path: Path, name: str, room: int) -> int:
    """Returns its size. What the user cannot read is left out."""
    archive.inodes.clear()  # type: ignore[attr-defined]  # Each name gets its own content.
    try:
        member = archive.gettarinfo(path, name)
        if member is None or member.isdev() or member.size > room:
            return member.size if member else 0
        content = path.open("rb") if member.isfile() else io.BytesIO()
    except OSError:
        return 0
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    member.mtime = int(member.mtime)
    member.mode = member.mode & 0o777 | (0o700 if member.isdir() else 0o600)
    with content:
        archive.addfile(member, content)
    return member.size
