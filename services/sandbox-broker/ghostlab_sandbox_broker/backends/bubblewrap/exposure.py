"""Works out which of the user's files a program needs to see."""

import contextlib
import os
import re
import shlex
import shutil
from pathlib import Path

from ghostlab_formats.sandbox import Program
from ghostlab_sandbox.guest.links import links_on_the_way
from ghostlab_sandbox_broker.backends.user_machine import UserMachine

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/home/linuxbrew/.linuxbrew")

_NEVER_SHOWN = ("/proc", "/sys", "/dev", "/run")
_PROJECT_MARKERS = ("pyproject.toml", "package.json", "setup.py", "deno.json", "go.mod", "Cargo.toml")
_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".php", ".jar", ".dll")
_SHELLS = ("sh", "bash", "dash", "zsh")
_LAUNCHERS = ("env", "exec", "timeout", "nice", "stdbuf")
_EDITABLE_PATH = re.compile(r"""^/[^\n]+|(?<=['"])/[^'"\n]+""", re.MULTILINE)
_LONGEST_PATH = 1024


class Exposure:
    """The sandbox sees these paths where the user does. What it writes to them never reaches the user's files."""

    def __init__(self, machine: UserMachine) -> None:
        self.read_only: set[Path] = set()
        self.throwaway: set[Path] = set()
        self.empty_folders: set[Path] = set()
        self.links: dict[str, str] = {}
        self._machine = machine
        self._programs_seen: set[Path] = set()

    def add_program(self, program: Program) -> None:
        assert program.cwd
        cwd, search_path = program.cwd, program.env.get("PATH", self._machine.path)
        if folder := self._machine.locate(cwd, "/"):
            self._add_folder(folder)
        self._add_command(program.argv, cwd, search_path)
        for name, value in program.env.items():
            for word in value.split(os.pathsep) if name not in ("PATH", "HOME", "TMPDIR") else []:
                self._add_argument(word, cwd)

    def add_executable(self, path: Path, search_path: str) -> None:
        if path in self._programs_seen or not os.access(path, os.F_OK):
            return
        self._programs_seen.add(path)
        real = path.resolve()
        self.show(path, self.read_only)
        for place in (path, real):
            self._add_environment(place.parent.parent)
        self._add_installation(real)
        for word in _interpreter_line(real):
            if found := shutil.which(word, path=search_path):
                self.add_executable(Path(found).absolute(), search_path)
        if real.name.startswith("python"):
            for packages in self._machine.home.glob(".local/lib/python*/site-packages"):
                self._add_site_packages(packages)

    def show(self, path: Path, kind: set[Path]) -> None:
        if not os.access(path, os.F_OK):
            return
        real = path.resolve()
        if not is_under(real, _NEVER_SHOWN) and (real.is_file() or real.is_dir()):
            self.links.update(links_on_the_way(str(path)))
            if not is_under(real, SYSTEM):
                (self.empty_folders if self._machine.is_private(real) else kind).add(real)

    def _add_command(self, argv: list[str], cwd: str, search_path: str) -> None:
        name = Path(argv[0]).name
        words, commands = argv[1:], argv[:1]
        if name in _SHELLS:
            with contextlib.suppress(ValueError):
                words = [*words, *(part for word in words for part in shlex.split(word))]
        if name in _SHELLS + _LAUNCHERS:
            commands = [*commands, *words]
        for command in commands:
            found = self._machine.locate(command, cwd) if "/" in command else shutil.which(command, path=search_path)
            if found and os.access(found, os.F_OK) and Path(found).is_file():
                self.add_executable(Path(found).absolute(), search_path)
        for word in words:
            self._add_argument(word, cwd)

    def _add_argument(self, word: str, cwd: str) -> None:
        word = re.sub(r"^(?:[-\w]+=)?(?:(?:file|sqlite)://(?=/))?/?(?=/)|^[-\w]+=", "", word)
        path = self._machine.locate(word, cwd) if len(word) < _LONGEST_PATH else None
        if path is None:
            return
        if not os.access(path, os.F_OK):
            if word.startswith("/") and os.access(path.parent, os.F_OK):  # A file that the program will make.
                self.empty_folders.add(path.parent.resolve())
        elif path.is_dir():
            self._add_folder(path)
        else:
            self.show(path, self.throwaway)
            if path.suffix in _SCRIPTS:
                self._add_project_of(path.resolve())

    def _add_folder(self, folder: Path) -> None:
        self.show(folder, self.throwaway)
        self._add_environment(folder / ".venv")

    def _add_installation(self, real: Path) -> None:
        prefix = real.parent.parent
        if is_under(real, SYSTEM) or (prefix / "pyvenv.cfg").exists():
            return
        if real.parent.name == "shims":  # pyenv, asdf and their like.
            self.show(prefix, self.read_only)
            self.show(self._machine.home / ".tool-versions", self.read_only)
        elif real.parent.name == "bin" and (prefix / "lib").is_dir() and not _is_project(prefix):
            self.show(prefix, self.read_only)
        elif _interpreter_line(real) or "node_modules" in real.parts:
            self._add_project_of(real)

    def _add_project_of(self, script: Path) -> None:
        folders = [folder for folder in script.parents if not self._machine.is_private(folder)]
        if project := next(filter(_is_project, folders), script.parent if script.parent in folders else None):
            self._add_folder(project)
        elif not self._machine.is_crowded(script.parent):
            # Its folder holds answers, so the script gets only the code that it could import.
            for sibling in script.parent.iterdir():
                if sibling.suffix in _SCRIPTS or os.access(sibling / "__init__.py", os.F_OK):
                    self.show(sibling, self.throwaway)
        for folder in script.parents if script.suffix != ".py" else []:
            self.show(folder / "node_modules", self.read_only)

    def _add_environment(self, folder: Path) -> None:
        if os.access(folder / "pyvenv.cfg", os.R_OK) and folder.resolve() not in self.read_only:
            self.show(folder, self.read_only)
            self.add_executable(folder / "bin/python", "")
            for home in re.findall(r"^home = (.+)", (folder / "pyvenv.cfg").read_text(errors="replace"), re.MULTILINE):
                self.links.update(links_on_the_way(home))
            for packages in folder.glob("lib/python*/site-packages"):
                self._add_site_packages(packages)

    def _add_site_packages(self, packages: Path) -> None:
        self.show(packages, self.read_only)
        for pointer in [*packages.glob("*.pth"), *packages.glob("_*editable*.py")]:
            for path in _EDITABLE_PATH.findall(pointer.read_text(errors="replace")):
                for source in (path, f"{path}.py"):
                    self.show(Path(source), self.read_only)


def is_under(path: Path, folders: tuple[str, ...]) -> bool:
    return f"{path}/".startswith(tuple(f"{folder}/" for folder in folders))


def _is_project(folder: Path) -> bool:
    return any(os.access(folder / marker, os.F_OK) for marker in _PROJECT_MARKERS)


def _interpreter_line(script: Path) -> list[str]:
    try:
        with script.open("rb") as file:
            line = file.readline(_LONGEST_PATH)
    except OSError:
        return []
    return os.fsdecode(line[2:]).split() if line.startswith(b"#!") else []
