"""Turns an exposure into bwrap's options, and into the copies and overlays that the supervisor makes."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from ghostlab_formats.document import JsonObject
from ghostlab_formats.security.sandbox import SANDBOX_ROOT
from ghostlab_sandbox_broker.backends.bubblewrap.exposure import SYSTEM, Exposure, is_under

TOOLS = "/run/ghostlab"
ORIGINALS = f"{TOOLS}/originals"

MountMode = Literal["read-only", "copy", "overlay"]

_SYSTEM_WITH_LOCAL_FILES = ("/usr", "/home/linuxbrew/.linuxbrew")
_SYSTEM_SETTINGS = (
    *("/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/etc/timezone", "/etc/os-release", "/etc/mime.types"),
    *("/etc/ssl/certs", "/etc/ssl/openssl.cnf", "/etc/pki/tls/certs", "/etc/pki/ca-trust", "/etc/ca-certificates"),
    *("/etc/fonts", "/etc/chromium", "/etc/chromium.d", "/etc/protocols", "/etc/services"),
)
_NETWORK_SETTINGS = ("/etc/resolv.conf", "/etc/hosts")


class Size(NamedTuple):
    entries: int
    bytes: int


# A copy behaves exactly like the original (an overlay cannot rename a folder), but each sandbox pays for it.
COPIED_BY_CHOICE = Size(400, 8 * 1024**2)
COPIED_BY_NEED = Size(10_000, 256 * 1024**2)


class Overlay(NamedTuple):
    original: str
    layer: str
    is_writable: bool


@dataclass
class Mounts:
    takes_sizes: bool
    """Whether bwrap has `--size`, which came with 0.7."""
    may_mount: bool
    options: list[str] = field(default_factory=list)
    shown: dict[Path, MountMode] = field(default_factory=dict)
    copies: list[tuple[str, str]] = field(default_factory=list)
    """The name of each original, and the path of its copy."""
    overlays: dict[str, Overlay] = field(default_factory=dict)
    places: list[str] = field(default_factory=list)
    """The user's paths that something is mounted on."""
    hidden: dict[str, str | None] = field(default_factory=dict)
    user_sources: list[int] = field(default_factory=list)
    """The positions in `options` of the user's own paths, which another user may be unable to reach."""

    @property
    def read_only(self) -> list[str]:
        return [str(path) for path, how in self.shown.items() if how != "copy"]

    def bind(self, source: Path, target: Path | str, flag: str = "--ro-bind") -> None:
        self.user_sources.append(len(self.options) + 1)
        self.options += [flag, str(source), str(target)]

    def bind_original(self, source: Path, flag: str = "--ro-bind") -> str:
        """Returns its name among the originals."""
        self.bind(source, f"{ORIGINALS}/{(name := str(len(self.user_sources)))}", flag)
        return name

    def tmpfs(self, place: str, size: int) -> None:
        self.options += [*(["--size", str(size)] if self.takes_sizes else []), "--tmpfs", place]

    def describe(self) -> list[str]:
        writable = {"copy", "overlay"} if self.may_mount else {"copy"}
        return [
            f"shown as a throwaway copy: {path}" if how in writable else f"shown read-only: {path}"
            for path, how in self.shown.items()
        ] + [
            f"hidden: {path}" if text is None else f"shown without credentials: {path}"
            for path, text in self.hidden.items()
        ]

    def for_the_supervisor(self) -> JsonObject:
        overlays = {place: overlay._asdict() for place, overlay in self.overlays.items()}
        files = {"copies": self.copies, "overlays": overlays, "places": self.places, "hidden": self.hidden}
        return files | {"originals": ORIGINALS, "may_mount": self.may_mount}


def add_system(mounts: Mounts, disk: int, network: bool) -> None:
    mounts.tmpfs("/", disk)
    mounts.options += ["--proc", "/proc", "--dev", "/dev"]
    mounts.tmpfs("/dev/shm", 2**30)
    mounts.options += ["--remount-ro", "/dev", "--dir", "/tmp"]
    for path in SYSTEM:
        if Path(path).is_symlink():
            mounts.options += ["--symlink", str(Path(path).readlink()), path]
        else:
            mounts.options += ["--ro-bind-try", path, path]
    runtimes = [str(path) for pattern in ("java*", "python3*") for path in Path("/etc").glob(pattern)]
    for path in (*_SYSTEM_SETTINGS, *runtimes, *(_NETWORK_SETTINGS if network else ())):
        mounts.options += ["--ro-bind-try", path, path]


def add_exposure(mounts: Mounts, exposure: Exposure) -> None:
    largest_copy, shown = COPIED_BY_CHOICE if mounts.may_mount else COPIED_BY_NEED, mounts.shown
    for path in sorted(exposure.read_only | exposure.throwaway):
        around = next((shown[parent] for parent in path.parents if parent in shown), None)
        if around == "overlay" or is_under(path, _SYSTEM_SETTINGS + _NETWORK_SETTINGS):
            continue
        if path in exposure.read_only:
            if around != "read-only" and (around is None or path.is_dir()):
                _add_in_place(mounts, path, "read-only")
        elif around != "copy" and (around is None or path.is_dir()):
            if not path.is_dir() or _fits(path, exposure.read_only, largest_copy):
                _add_copy(mounts, path, around)
            else:
                _add_in_place(mounts, path, "overlay")
    covered = (*SYSTEM, *_SYSTEM_SETTINGS, *_NETWORK_SETTINGS, "/proc", "/dev", "/sys", *map(str, shown))
    for folder in sorted(exposure.empty_folders):
        if not is_under(folder, covered):
            mounts.options += ["--dir", str(folder)]
    for place, target in exposure.links.items():
        if not is_under(Path(place), covered):
            mounts.options += ["--symlink", target, place]


def add_hidden(mounts: Mounts, hidden: dict[Path, str | None]) -> None:
    """Copies and overlays leave these out. Where the folder itself is in sight, each is covered with an empty one."""
    originals = {Path(target): Path(ORIGINALS, name) for name, target in mounts.copies}
    for path, stand_in in sorted(hidden.items()):
        holders = [folder for folder in path.parents if folder in mounts.shown or str(folder) in SYSTEM]
        if not holders or not hidden.keys().isdisjoint(path.parents) or _is_out_of_reach(path, holders[0]):
            continue
        mounts.hidden[str(path)] = stand_in
        in_copies = [originals[folder] / path.relative_to(folder) for folder in holders if folder in originals]
        for place in [*([] if mounts.may_mount else in_copies), *([] if holders[0] in originals else [path])]:
            mounts.options += ["--tmpfs", str(place)] if path.is_dir() else ["--dev-bind", os.devnull, str(place)]


def add_output(mounts: Mounts, folder: Path) -> None:
    mounts.bind(folder, folder, "--bind")
    mounts.places.append(str(folder))


def add_kept(mounts: Mounts, kept: Path) -> None:
    """Makes it /sandbox. Its overlay also uses the folder around it."""
    mounts.bind(kept, SANDBOX_ROOT, "--bind")
    mounts.places.append(SANDBOX_ROOT)
    layer = f"{ORIGINALS}/{mounts.bind_original(kept.parent, '--bind') if mounts.may_mount else ''}"
    mounts.overlays[SANDBOX_ROOT] = Overlay(f"{TOOLS}/empty", layer, is_writable=True)


def add_overlays(mounts: Mounts) -> None:
    """An overlay cannot lie on a folder that has other mounts in it, so such a folder is mounted a second time."""
    system = [folder for folder in _SYSTEM_WITH_LOCAL_FILES if Path(folder).is_dir()]
    mounts.places += system
    for place in [*system, *(folder for folder in mounts.read_only if Path(folder).is_dir())]:
        has_others = mounts.may_mount and any(
            other.startswith(f"{place}/") for other in (*mounts.places, *mounts.hidden)
        )
        original = f"{ORIGINALS}/{mounts.bind_original(Path(place))}" if has_others else place
        layer = f"{TOOLS}/layers/{len(mounts.overlays)}"
        mounts.overlays[place] = Overlay(original, layer, is_writable=mounts.shown.get(Path(place)) == "overlay")


def _is_out_of_reach(path: Path, shown: Path) -> bool:
    """Root can list a folder that is private to another owner than the shown one's. Root's sandbox cannot enter it."""
    between = [folder.stat() for folder in path.parents if shown in folder.parents] if os.geteuid() == 0 else []
    owner = shown.stat()
    return any(
        found.st_uid != owner.st_uid and not found.st_mode & (0o010 if found.st_gid == owner.st_gid else 0o001)
        for found in between
    )


def _add_in_place(mounts: Mounts, path: Path, how: MountMode) -> None:
    mounts.shown[path] = how
    mounts.bind(path, path)
    mounts.places.append(str(path))


def _add_copy(mounts: Mounts, path: Path, around: MountMode | None) -> None:
    mounts.shown[path] = "copy"
    mounts.copies.append((mounts.bind_original(path), str(path)))
    if around:
        mounts.options += ["--tmpfs", str(path)]
        mounts.places.append(str(path))


def _fits(path: Path, left_out: set[Path], most: Size) -> bool:
    entries, size, folders = 0, 0, [str(path)]
    skipped = set(map(str, left_out))
    while folders:
        try:
            with os.scandir(folders.pop()) as listing:
                for entry in listing:
                    entries, size = entries + 1, size + entry.stat(follow_symlinks=False).st_size
                    if entries > most.entries or size > most.bytes:
                        return False
                    if entry.is_dir(follow_symlinks=False) and entry.path not in skipped:
                        folders.append(entry.path)
        except OSError:
            continue
    return True
