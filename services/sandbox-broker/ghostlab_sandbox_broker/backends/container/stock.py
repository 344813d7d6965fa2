"""Runs a command of the user's machine in a stock image of Python or Node.js, with a copy of the project."""

import os
import posixpath
import re
import shutil
from pathlib import Path, PurePath, PureWindowsPath

from ghostlab_formats.security.sandbox import Program
from ghostlab_sandbox_broker.backends.bubblewrap.exposure import Exposure
from ghostlab_sandbox_broker.backends.bubblewrap.hiding import hiding_for
from ghostlab_sandbox_broker.backends.bubblewrap.launchers import Installation, installation_for
from ghostlab_sandbox_broker.backends.container.plan import Plan, inside
from ghostlab_sandbox_broker.backends.user_machine import UserMachine

PACKAGES = "/opt/ghostlab-packages"

_NODE = ("node", "npm", "npx")
_PYTHON = re.compile(r"py|python[\d.]*")
_OF_ONE_SYSTEM = ("pip", "pywin32", "appnope")


def name_of(program: Program) -> str:
    """Without its folder or version, since the image has its own."""
    name = re.sub(r"(?i)\.(exe|cmd)$", "", PureWindowsPath(program.argv[0]).name)
    return "python3" if _PYTHON.fullmatch(name) else name


def needs_node(program: Program) -> bool:
    return name_of(program) in _NODE or program.argv[0].endswith((".js", ".mjs", ".cjs"))


def installation_of(program: Program, machine: UserMachine) -> Installation | None:
    """None if the image has all that the program needs. This machine's own packages may be for another system."""
    name, words, cwd = name_of(program), program.argv[1:], Path(program.cwd or "")
    environment = _environment_of(program, machine)
    if name not in ("npx", "uv", "uvx") and (name == "python3" or environment):
        if not (needs := _python_needs(words, cwd, environment)):
            return None
        name, words = "uv", ["run", *needs, "python" if name == "python3" else name, *words]
    return installation_for(Path(name), words, cwd, in_image=True)


def moved_inside(program: Program) -> Program:
    """With the image's own interpreter, and with its paths as they are in the container."""
    first = name_of(program) if name_of(program) in ("python3", *_NODE) and PACKAGES not in program.argv[0] else None
    return Program(
        argv=[first or _word_inside(program.argv[0]), *map(_word_inside, program.argv[1:])],
        env={name: _word_inside(value) for name, value in program.env.items() if name != "PATH"},
        cwd=_word_inside(program.cwd or "/"),
    )


def add_project(plan: Plan, programs: list[Program], machine: UserMachine, run_id: str, log: list[str]) -> None:
    """The files that bubblewrap would show these programs, but for the installations of this machine."""
    exposure = Exposure(machine)
    for program in programs:
        exposure.add_program(program)
    hiding = hiding_for(exposure, programs, run_id)
    wanted = exposure.throwaway | {path for path in exposure.read_only if path.name == "node_modules"}
    copied = sorted(path for path in wanted if wanted.isdisjoint(path.parents))
    environments = [path for path in exposure.read_only if os.access(path / "pyvenv.cfg", os.F_OK)]
    plan.copies |= {inside(path): path for path in copied}
    plan.hidden |= dict.fromkeys(environments) | hiding.hidden
    plan.folders += [inside(folder) for folder in (machine.home, *sorted(exposure.empty_folders))]
    plan.links |= {inside(Path(place)): _word_inside(target) for place, target in exposure.links.items()}
    plan.env["HOME"] = inside(machine.home)
    plan.secrets |= hiding.secrets
    log += [f"shown as a throwaway copy: {path}" for path in copied] + [f"hidden: {path}" for path in hiding.hidden]


def _word_inside(word: str) -> str:
    """Only Windows writes a path otherwise than a container does."""
    if os.sep == posixpath.sep or not (PurePath(word).drive or word.startswith(os.sep) or os.path.lexists(word)):
        return word
    return inside(PurePath(word)) if PurePath(word).anchor else PurePath(word).as_posix()


def _environment_of(program: Program, machine: UserMachine) -> Path | None:
    """The virtual environment that the command's program is installed in."""
    word = str(Path(program.cwd or "", program.argv[0])) if os.path.dirname(program.argv[0]) else program.argv[0]  # noqa: PTH120
    folder = Path(shutil.which(word, path=program.env.get("PATH", machine.path)) or "/").parent.parent
    return folder if os.access(folder / "pyvenv.cfg", os.F_OK) else None


def _python_needs(words: list[str], cwd: Path, environment: Path | None) -> list[str]:
    """As options of `uv run`: what the script or its project declares, or else what the environment holds."""
    script = next((cwd / word for word in words[:1] if word.endswith(".py")), cwd / "__main__.py")
    if b"# /// script" in _content(script):
        return ["--no-project"]
    start = Path(os.path.normpath(script.parent))
    if project := next(
        (each for each in (start, *start.parents) if b"[project]" in _content(each / "pyproject.toml")), None
    ):
        return ["--project", str(project)]
    if listed := next(filter(_content, (start / "requirements.txt", cwd / "requirements.txt")), None):
        return ["--no-project", "--with-requirements", str(listed)]
    pins = [f"--with={pin}" for pin in _installed_in(environment)] if environment else []
    return ["--no-project", *pins] if pins else []


def _installed_in(environment: Path) -> list[str]:
    """Those that came from an index."""
    records = [*environment.glob("lib/python*/site-packages/*.dist-info"), *environment.glob("Lib/*/*.dist-info")]
    pins = {each.stem.replace("-", "==") for each in records if not (each / "direct_url.json").exists()}
    return sorted(pin for pin in pins if pin.partition("==")[0] not in _OF_ONE_SYSTEM)


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""
