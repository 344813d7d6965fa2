"""Works out which of the user's files a program needs to see."""

import contextlib
import os
import re
import shlex
import shutil
from pathlib import Path

from ghostlab_formats.security.sandbox import Program
from ghostlab_sandbox.guest.host_sockets import PACKAGED
from ghostlab_sandbox.guest.links import links_on_the_way
from ghostlab_sandbox_broker.backends.user_machine import UserMachine

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/home/linuxbrew/.linuxbrew")
SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".php", ".jar", ".dll")

_NEVER_SHOWN = ("/proc", "/sys", "/dev", "/run")
_PACKAGED = (*PACKAGED, "/nix/store")
_PROJECT_MARKERS = ("pyproject.toml", "package.json", "setup.py", "deno.json", "go.mod", "Cargo.toml")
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
        self.folders: set[Path] = set()
        """The user's own among those in sight, as opposed to installations."""
        self.sources: set[Path] = set()
        """What editable installations point to."""
        self.machine = machine
        self._programs_seen: set[Path] = set()

    def add_program(self, program: Program) -> None:
        assert program.cwd
        cwd, search_path = program.cwd, program.env.get("PATH", self.machine.path)
        if folder := self.machine.locate(cwd, "/"):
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
            for packages in self.machine.home.glob(".local/lib/python*/site-packages"):
                self._add_site_packages(packages)

    def show(self, path: Path, kind: set[Path]) -> None:
        if not os.access(path, os.F_OK):
            return
        real = path.resolve()
        if not is_under(real, _NEVER_SHOWN) and (real.is_file() or real.is_dir()):
            self.links.update(links_on_the_way(str(path)))
            if not is_under(real, SYSTEM):
                (self.empty_folders if self.machine.is_private(real) else kind).add(real)

    def project_of(self, code: Path) -> Path | None:
        around = [code, *code.parents] if code.is_dir() else code.parents
        folders = [folder for folder in around if not self.machine.is_private(folder)]
        return next(filter(_is_project, folders), around[0] if around[0] in folders else None)

    def _add_command(self, argv: list[str], cwd: str, search_path: str) -> None:
        for command in commands_in(argv):
            found = self.machine.locate(command, cwd) if "/" in command else shutil.which(command, path=search_path)
            if found and os.access(found, os.F_OK) and Path(found).is_file():
                self.add_executable(Path(found).absolute(), search_path)
        for word in words_of(argv)[1:]:
            self._add_argument(word, cwd)

    def _add_argument(self, word: str, cwd: str) -> None:
        word = re.sub(r"^(?:[-\w]+=)?(?:(?:file|sqlite)://(?=/))?/?(?=/)|^[-\w]+=", "", word)
        path = self.machine.locate(word, cwd) if len(word) < _LONGEST_PATH else None
        if path is None:
            return
        if not os.access(path, os.F_OK):
            if word.startswith("/") and os.access(path.parent, os.F_OK):  # A file that the program will make.
                self.empty_folders.add(path.parent.resolve())
        elif path.is_dir():
            self._add_folder(path)
        else:
            self.show(path, self.throwaway)
            if path.suffix in SCRIPTS:
                self._add_project_of(path.resolve())

    def _add_folder(self, folder: Path) -> None:
        self.show(folder, self.throwaway)
        self._note_folder(folder)
        self._add_environment(folder / ".venv")

    def _note_folder(self, folder: Path) -> None:
        real = folder.resolve() if os.access(folder, os.F_OK) else None
        if real and real.is_dir() and not self.machine.is_private(real):
            is_among_programs = is_under(real, SYSTEM) and len(real.parts) > 2 and not is_under(real, _PACKAGED)
            if is_among_programs or real in self.throwaway or real in self.read_only:
                self.folders.add(real)

    def _add_installation(self, real: Path) -> None:
        prefix = real.parent.parent
        if is_under(real, SYSTEM) or (prefix / "pyvenv.cfg").exists():
            return
        if real.parent.name == "shims":  # pyenv, asdf and their like.
            self.show(prefix, self.read_only)
            self.show(self.machine.home / ".tool-versions", self.read_only)
        elif real.parent.name == "bin" and (prefix / "lib").is_dir() and not _is_project(prefix):
            self.show(prefix, self.read_only)
        elif _interpreter_line(real) or "node_modules" in real.parts:
            self._add_project_of(real)

    def _add_project_of(self, script: Path) -> None:
        if project := self.project_of(script):
            self._add_folder(project)
        elif not self.machine.is_crowded(script.parent):
            # Its folder holds answers, so the script gets only the code that it could import.
            for sibling in script.parent.iterdir():
                if sibling.suffix in SCRIPTS or os.access(sibling / "__init__.py", os.F_OK):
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
                self._note_folder(Path(path))
                self.sources |= {Path(path), Path(path).parent}


def words_of(argv: list[str]) -> list[str]:
    """With those of a shell's script."""
    with contextlib.suppress(ValueError):
        if Path(argv[0]).name in _SHELLS:
            return [*argv, *(part for word in argv[1:] for part in shlex.split(word))]
    return argv


def commands_in(argv: list[str]) -> list[str]:
    """The words that may name a program."""
    return words_of(argv) if Path(argv[0]).name in _SHELLS + _LAUNCHERS else argv[:1]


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
