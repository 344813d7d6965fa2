"""Finds the code of the user's own that a command runs, as opposed to a package that was installed from elsewhere."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from ghostlab_formats.security.sandbox import Program
from ghostlab_sandbox.private_files import INSTALLED
from ghostlab_sandbox_broker.backends.bubblewrap.exposure import SCRIPTS, commands_in, words_of

# These run what the project in the working folder defines, unless they are told to fetch a package.
_PROJECT_RUNNER = re.compile(r"npm|pnpm|yarn|bun|deno|go|cargo|make|just|dotnet|mvn|gradle|poetry|pdm|hatch|pipenv|mix")
_FETCHING = re.compile(r"dlx|exec|x|(npm|jsr|https):.*|.+@(latest|v\d.*)")
_INTERPRETER = re.compile(r"python[\d.]*|node|tsx|ts-node|ruby|php")
_CHANGES_FOLDER = ("cd", "--directory", "--prefix", "--cwd", "-C")
_ENTRY_POINT = re.compile(rb"^from (\w+)[\w.]* import \w+$", re.MULTILINE)
_OBJECT_IN_MODULE = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_]\w*")


def own_code(program: Program, search_path: str, sources: Iterable[Path]) -> set[Path]:
    """Files and folders. `sources` are the folders that editable installations point to."""
    cwd, words = Path(program.cwd or "/"), words_of(program.argv)
    folders = [cwd, *(cwd / after for word, after in pairwise(words) if word in _CHANGES_FOLDER)]
    commands = commands_in(program.argv)
    programs = [Path(file) for name in commands if "/" not in name and (file := shutil.which(name, path=search_path))]
    programs += [folder / name for name in commands if "/" in name for folder in folders]
    scripts = [word.partition(":")[0] for word in words]
    found = [*programs, *(folder / name for name in scripts if name.endswith((*SCRIPTS, ".sh")) for folder in folders)]
    found = [path for path in found if os.path.isfile(path)]  # noqa: PTH113
    roots = [*folders, *(folder / "src" for folder in folders), *sources]
    found += [
        root / name for module in _modules(words, programs) for name in (module, f"{module}.py") for root in roots
    ]
    for name, after in pairwise([*words, ""]):
        if name not in commands:
            continue
        if _PROJECT_RUNNER.fullmatch(Path(name).name) and not any(map(_FETCHING.fullmatch, words)):
            found += folders
        elif _INTERPRETER.fullmatch(Path(name).name) and after:
            found += folders if after in ("-c", "-e") else [cwd / after, cwd / f"{after}.js"]
    return {path.resolve() for path in found if os.access(path, os.F_OK) and not _is_installed(path.resolve())}


def _modules(words: list[str], programs: list[Path]) -> Iterator[str]:
    """The Python packages that are run: by `-m`, as `package.module:app`, or by a console script."""
    for word, after in pairwise(words):
        if (word == "-m" or _OBJECT_IN_MODULE.fullmatch(after)) and (module := re.match(r"\w+", after)):
            yield module[0]
    for program in filter(os.path.isfile, programs):
        if os.access(program, os.R_OK):
            with program.open("rb") as file:
                yield from map(os.fsdecode, _ENTRY_POINT.findall(file.read(1024)))


def _is_installed(path: Path) -> bool:
    is_in_an_environment = any(os.access(path.parent.parent / mark, os.F_OK) for mark in ("pyvenv.cfg", "conda-meta"))
    return is_in_an_environment or not INSTALLED.isdisjoint(path.parts)
