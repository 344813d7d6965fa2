"""Turns an exposure into bwrap's options, and into the copies and overlays that the supervisor makes."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ghostlab_sandbox_broker.backends.bubblewrap.exposure import SYSTEM, Exposure, is_under

TOOLS = "/run/ghostlab"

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


@dataclass
class Mounts:
    options: list[str] = field(default_factory=list)
    copies: list[tuple[str, str]] = field(default_factory=list)
    overlays: list[str] = field(default_factory=list)
    read_only: list[str] = field(default_factory=list)
    user_sources: list[int] = field(default_factory=list)
    """The positions in `options` of the user's own paths, which another user may be unable to reach."""

    def bind(self, source: Path, target: Path | str, flag: str = "--ro-bind") -> None:
        self.user_sources.append(len(self.options) + 1)
        self.options += [flag, str(source), str(target)]

    def describe(self) -> list[str]:
        throwaway = [*self.overlays, *(target for _, target in self.copies)]
        lines = [f"shown read-only: {path}" for path in self.read_only if path not in throwaway]
        return lines + [f"shown as a throwaway copy: {path}" for path in throwaway]


def add_system(mounts: Mounts, network: bool) -> None:
    for path in SYSTEM:
        if Path(path).is_symlink():
            mounts.options += ["--symlink", str(Path(path).readlink()), path]
        else:
            mounts.options += ["--ro-bind-try", path, path]
    runtimes = [str(path) for pattern in ("java*", "python3*") for path in Path("/etc").glob(pattern)]
    for path in (*_SYSTEM_SETTINGS, *runtimes, *(_NETWORK_SETTINGS if network else ())):
        mounts.options += ["--ro-bind-try", path, path]


def add_exposure(mounts: Mounts, exposure: Exposure, overlays_work: bool) -> None:
    largest_copy = COPIED_BY_CHOICE if overlays_work else COPIED_BY_NEED
    shown: dict[Path, str] = {}
    for path in sorted(exposure.read_only | exposure.throwaway):
        around = next((shown[parent] for parent in path.parents if parent in shown), None)
        if around == "overlay" or is_under(path, _SYSTEM_SETTINGS + _NETWORK_SETTINGS):
            continue
        if path in exposure.read_only:
            if around != "read-only" and (around is None or path.is_dir()):
                shown[path] = "read-only"
                mounts.bind(path, path)
        elif around != "copy" and (around is None or path.is_dir()):
            shown[path] = _add_throwaway(mounts, path, _fits(path, exposure.read_only, largest_copy), around)
    mounts.read_only = [str(path) for path, how in shown.items() if how != "copy"]
    if not overlays_work:
        mounts.overlays.clear()
    covered = (*SYSTEM, *_SYSTEM_SETTINGS, *_NETWORK_SETTINGS, "/proc", "/dev", "/sys", *map(str, shown))
    for folder in sorted(exposure.empty_folders):
        if not is_under(folder, covered):
            mounts.options += ["--dir", str(folder)]
    for place, target in exposure.links.items():
        if not is_under(Path(place), covered):
            mounts.options += ["--symlink", target, place]


def _add_throwaway(mounts: Mounts, path: Path, is_small: bool, around: str | None) -> str:
    if is_small or not path.is_dir():
        original = f"{TOOLS}/originals/{len(mounts.copies)}"
        mounts.bind(path, original)
        mounts.copies.append((original, str(path)))
        mounts.options += ["--tmpfs", str(path)] if around else []
        return "copy"
    mounts.bind(path, path)
    mounts.overlays.append(str(path))
    return "overlay"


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
