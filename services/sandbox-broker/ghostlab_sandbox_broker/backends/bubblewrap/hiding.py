"""Decides what stays hidden within the folders that a sandbox sees, and learns the secrets of what does not."""

import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ghostlab_formats.security.sandbox import Program
from ghostlab_sandbox.private_files import INSTALLED, PrivateFiles, is_env_file, private_files_in, secrets_of
from ghostlab_sandbox_broker.backends.bubblewrap.exposure import Exposure
from ghostlab_sandbox_broker.backends.bubblewrap.own_code import own_code


@dataclass(frozen=True)
class Hiding:
    hidden: dict[Path, str | None]
    """A text is shown in the file's place."""
    secrets: dict[str, str]
    """Those of the `.env` files that are shown."""


def hiding_for(exposure: Exposure, programs: list[Program], run_id: str) -> Hiding:
    """A `.env` file is shown if the command names it, or runs the code of the project that it belongs to."""
    found, hidden = _private_files(exposure, run_id), dict[Path, str | None]()
    code = {
        path
        for program in programs
        for path in own_code(program, program.env.get("PATH", exposure.machine.path), exposure.sources)
    }
    projects = {exposure.project_of(path) for path in code}
    shown = [path for path in found.env_files if _belongs(path, code, projects) or path.resolve() in exposure.throwaway]
    unwanted = dict.fromkeys(set(found.env_files) - set(shown)) | found.hidden
    for path, stand_in in unwanted.items():
        if os.access(real := path.resolve(), os.F_OK) and real not in [each.resolve() for each in shown]:
            hidden |= dict.fromkeys(_around(real, exposure.read_only | exposure.throwaway), stand_in)
    return Hiding(hidden, _secrets_of(shown))


def secrets_in_reach(exposure: Exposure, run_id: str) -> dict[str, str]:
    """For a program from which nothing can be hidden."""
    return _secrets_of(_private_files(exposure, run_id).env_files)


def _belongs(env_file: Path, code: set[Path], projects: set[Path | None]) -> bool:
    is_above = any(path.is_relative_to(env_file.parent) for path in code)
    return is_above or not projects.isdisjoint(env_file.parents)


def _around(path: Path, needed: set[Path]) -> list[Path]:
    """The path itself, or all that is in it but for what the command names."""
    if path in needed:
        return []
    if not any(each.is_relative_to(path) for each in needed):
        return [path]
    return [found for child in path.iterdir() if not child.is_symlink() for found in _around(child, needed)]


def _secrets_of(env_files: list[Path]) -> dict[str, str]:
    return {name: value for path in env_files for name, value in secrets_of(path, str(path)).items()}


def _private_files(exposure: Exposure, run_id: str) -> PrivateFiles:
    folders = {folder for folder in exposure.folders if INSTALLED.isdisjoint(folder.parts)}
    found = PrivateFiles(env_files=list(filter(is_env_file, exposure.throwaway)))
    for folder in sorted(folder for folder in folders if folders.isdisjoint(folder.parents)):
        within = _searched(folder, run_id) if run_id else private_files_in(folder)
        found.hidden |= within.hidden
        found.env_files += within.env_files
    return found


@lru_cache(maxsize=256)
def _searched(folder: Path, run_id: str) -> PrivateFiles:
    """A run starts many sandboxes, and a project may be large."""
    return private_files_in(folder)
