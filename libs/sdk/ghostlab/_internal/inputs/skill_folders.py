"""Finds the skills at a path, and reads their files."""

import asyncio
import codecs
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from ghostlab._internal.inputs.uploads import Uploader
from ghostlab_formats.blob import Blob
from ghostlab_formats.document import json_bytes, well_formed
from ghostlab_formats.errors import UsageError
from ghostlab_formats.files import temporary_path
from ghostlab_formats.targets.skill_folder import SKILL_FILE, SkillFolder, SkillFolders

MOST_FILES = 2000
MOST_FILES_SEARCHED = 100_000
LARGEST_TEXT = 2**20

_NOT_PART_OF_A_SKILL = (".git", ".venv", "node_modules", "__pycache__", ".ghostlab")


def find_skills(path: Path) -> list[Path]:
    """The main file of the skill at this path, or of each skill in a folder of skills or a plugin."""
    if not path.exists():
        raise UsageError(f"{path}: there is no such file or folder. Name a {SKILL_FILE}, or a folder that holds some.")
    if not path.is_dir():
        return [path]
    found, seen = [], set()
    for folder, subfolders, names in os.walk(path, followlinks=True):
        mains = sorted(name for name in names if name.lower() == SKILL_FILE.lower())
        is_new = (real := os.path.realpath(folder)) not in seen
        seen.add(real)
        found += [Path(folder, mains[0])] if mains and is_new else []
        subfolders[:] = sorted(set(subfolders).difference(_NOT_PART_OF_A_SKILL)) if is_new and not mains else []
    if not found:
        raise UsageError(f"{path}: there is no {SKILL_FILE} in this folder or below it.")
    return found


def files_of_skill(main: Path) -> list[Path]:
    """A file of another name may lie among anything, so it stands alone."""
    if main.name.lower() != SKILL_FILE.lower():
        return [main]
    paths = sorted(islice(_files_under(main.parent), MOST_FILES + 1))
    if len(paths) > MOST_FILES:
        raise UsageError(
            f"{main.parent}: it holds over {MOST_FILES:,} files, the limit. Give the skill a folder of its own."
        )
    return paths


async def send_skills(path: Path, upload: Uploader) -> Blob:
    with temporary_path() as file:
        file.write_bytes(json_bytes(await asyncio.to_thread(read_skill_folders, path)))
        return await upload(file)


def read_skill_folders(path: Path) -> SkillFolders:
    mains = find_skills(path)
    is_one = mains[0] == path or mains[0].parent == path
    around = _plugin_around(mains[0]) if is_one else path
    files = islice(_files_under(around), MOST_FILES_SEARCHED) if around else []
    nearby = [_named(file, around or path) for file in files]
    skills = [
        _read(main, Path(os.path.abspath(main)).parent.name if is_one else _named(main.parent, path))  # noqa: PTH100
        for main in mains
    ]
    return SkillFolders(skills=skills, nearby=nearby)


def _plugin_around(main: Path) -> Path | None:
    return next((each for each in main.absolute().parents[1:4] if (each / ".claude-plugin").is_dir()), None)


def _files_under(root: Path) -> Iterator[Path]:
    """A symbolic link to a folder counts as a file."""
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if name not in _NOT_PART_OF_A_SKILL]
        yield from (Path(folder, name) for name in names)
        yield from (path for name in subfolders if (path := Path(folder, name)).is_symlink())


def _named(path: Path, root: Path) -> str:
    return well_formed(path.relative_to(root).as_posix())


def _read(main: Path, label: str) -> SkillFolder:
    root = main.parent
    shown = os.path.relpath(root) if root.absolute().is_relative_to(Path.cwd()) else str(root)
    skill = SkillFolder(label=label, path=well_formed(shown), main=main.name)
    for path in files_of_skill(main):
        name = _named(path, root)
        if path != main and path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(root.resolve()):
            skill.links_out.append(name)
        elif path.is_dir():
            skill.binaries += [f"{name}/{_named(file, path)}" for file in islice(_files_under(path), MOST_FILES)]
        elif path.is_file():
            _read_file(skill, path, name)
    return skill


def _read_file(skill: SkillFolder, path: Path, name: str) -> None:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_TEXT + 1)
    except OSError as error:
        skill.unread[name] = str(error.strerror).lower()
        return
    if name != skill.main and content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        skill.unread[name] = "it is in UTF-16, and not in UTF-8"
    elif b"\0" in content or content.startswith(b"%PDF"):
        skill.binaries.append(name)
    elif len(content) > LARGEST_TEXT:
        skill.unread[name] = f"it is larger than {LARGEST_TEXT // 2**20} MiB"
    else:
        skill.texts[name] = content.decode(errors="replace").replace("\r\n", "\n").replace("\r", "\n")
