"""Reads `npx`, `uvx` and `uv run` commands as two parts: what to install, and what to run from it."""

import argparse
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

from ghostlab_formats.errors import UsageError
from ghostlab_formats.security.sandbox import inside_sandbox

_UV_OPTIONS = {
    "--python": ["-p"],
    "--index": [],
    "--default-index": [],
    "--index-url": ["-i"],
    "--extra-index-url": [],
    "--find-links": ["-f"],
}
_UV_SWITCHES = ("--no-cache", "--refresh", "--offline", "--no-index", "--native-tls")
_NPM_NAME = re.compile(r"^(@[\w.-]+/)?[\w.-]+$")
# As npx chooses it: the package's only program, or the one of its name.
_LINK_OWN_PROGRAM = """
const fs = require("fs"), read = path => JSON.parse(fs.readFileSync(`${process.argv[1]}/${path}package.json`));
const [name] = Object.keys(read("").dependencies), {bin} = read(`node_modules/${name}/`);
const hasOne = typeof bin == "object" && new Set(Object.values(bin)).size == 1;
const link = `${process.argv[1]}/node_modules/.bin/own-program`;
fs.mkdirSync(`${process.argv[1]}/node_modules/.bin`, {recursive: true});
fs.rmSync(link, {force: true});
fs.symlinkSync(hasOne ? Object.keys(bin)[0] : name.split("/").pop(), link);
"""


@dataclass(frozen=True, kw_only=True)
class Installation:
    """Each function takes the folder to install in."""

    steps: Callable[[Path], list[list[str]]]
    executable: Callable[[Path], Path]
    arguments: list[str]
    cwd: Path
    uses_cwd: bool
    """Whether what is installed depends on `cwd`."""
    env: Callable[[Path], dict[str, str]] = field(default=lambda folder: {})

    @property
    def installing_folder(self) -> str:
        """The installer has a sandbox of its own, without the folders under the program's /sandbox."""
        return str(self.cwd) if self.uses_cwd and not inside_sandbox(self.cwd.as_posix()) else "/"


def installation_for(launcher: Path, words: list[str], cwd: Path, *, in_image: bool = False) -> Installation | None:
    """None unless the command might download a package. An image has no use for the project's own `.venv`."""
    uv = str(launcher.with_name("uv"))
    match [launcher.name, *words]:
        case ["npx", *rest]:
            return _for_npx(launcher.with_name("npm"), rest, cwd)
        case ["uvx", *rest] | ["uv", "tool", "run", *rest]:
            return _for_uvx(uv, rest, cwd)
        case ["uv", "run", *rest]:
            return _for_uv_run(uv, rest, cwd, in_image)
        case ["uv", "--directory" | "--project" as flag, folder, "run", *rest]:
            return _for_uv_run(uv, [flag, folder, *rest], cwd, in_image)
    return None


class _Parser(argparse.ArgumentParser):
    def __init__(self, launcher: str) -> None:
        super().__init__(launcher, add_help=False, allow_abbrev=False)
        self.add_argument("-q", "--quiet", "--silent", action="count")
        self.add_argument("command", nargs=argparse.PARSER)

    def read(self, words: list[str]) -> tuple[argparse.Namespace, str, list[str]]:
        given = self.parse_args(words)
        command, *arguments = given.command[given.command[0] == "--" :]
        return given, command, arguments

    def error(self, message: str) -> NoReturn:
        raise UsageError(
            f"Cannot prepare this {self.prog} command for the sandbox ({message}). "
            "Install the package, and name its program instead."
        )


def _for_npx(npm: Path, words: list[str], cwd: Path) -> Installation | None:
    parser = _Parser("npx")
    parser.add_argument("-y", "--yes", "--prefer-online", "--prefer-offline", action="count")
    parser.add_argument("--no", "--no-install", "--offline", action="count")
    parser.add_argument("-p", "--package", action="append", default=[])
    parser.add_argument("--registry")
    given, command, arguments = parser.read(words)
    installed = (f"node_modules/.bin/{command}", f"node_modules/{command}/package.json")
    is_at_hand = any(os.access(folder / path, os.F_OK) for folder in (cwd, *cwd.parents) for path in installed)
    if given.no or command.startswith((".", "/")) or (is_at_hand and not given.package):
        return None
    wanted = [_NPM_NAME.sub(r"\g<0>@latest", name) for name in given.package or [command]]
    wanted += ["--no-audit", "--no-fund", *(["--registry", given.registry] if given.registry else [])]

    def steps(folder: Path) -> list[list[str]]:
        install = [str(npm), "install", "--prefix", str(folder), "--cache", f"{folder}/cache", *wanted]
        return [install, *([] if given.package else [["node", "-e", _LINK_OWN_PROGRAM, str(folder)]])]

    return Installation(
        steps=steps,
        executable=lambda folder: folder / "node_modules/.bin" / (command if given.package else "own-program"),
        arguments=arguments,
        cwd=cwd,
        uses_cwd=_names_a_relative_path(wanted),
    )


def _uv_parser(launcher: str) -> _Parser:
    parser = _Parser(launcher)
    parser.add_argument("--with", "-w", action="append", dest="also", default=[])
    for flag, short in _UV_OPTIONS.items():
        parser.add_argument(flag, *short, action="append", dest=flag, default=[])
    for flag in _UV_SWITCHES:
        parser.add_argument(flag, action="store_true", dest=flag)
    return parser


def _uv_options(given: argparse.Namespace) -> list[str]:
    options = [word for flag in _UV_OPTIONS for value in vars(given)[flag] for word in (flag, value)]
    return [*options, *(flag for flag in _UV_SWITCHES if vars(given)[flag]), "--compile-bytecode"]


def _uv_places(folder: Path) -> dict[str, str]:
    places = ("TOOL_DIR", "TOOL_BIN_DIR", "CACHE_DIR", "PYTHON_INSTALL_DIR", "PROJECT_ENVIRONMENT")
    return {f"UV_{name}": str(folder / name.lower()) for name in places}


def _for_uvx(uv: str, words: list[str], cwd: Path) -> Installation:
    parser = _uv_parser("uvx")
    parser.add_argument("--from", dest="package")
    parser.add_argument("--isolated", action="count")
    given, command, arguments = parser.read(words)
    package, name = given.package or command, re.split(r"[@=<>~\[]", command)[0]
    wanted = [*_uv_options(given), *(word for other in given.also for word in ("--with", other)), package]
    renewal = "--reinstall" if package.startswith((".", "/")) else "--upgrade"
    return Installation(
        steps=lambda folder: [[uv, "tool", "install", renewal, *wanted]],
        executable=lambda folder: next(folder.glob(f"tool_dir/*/bin/{name}"), folder / "tool_bin_dir" / name),
        arguments=arguments,
        cwd=cwd,
        uses_cwd=_names_a_relative_path(wanted),
        env=_uv_places,
    )


def _for_uv_run(uv: str, words: list[str], cwd: Path, in_image: bool) -> Installation:
    parser = _uv_parser("uv run")
    parser.add_argument("--directory", default="")
    parser.add_argument("--project", default="")
    parser.add_argument("--extra", action="append", default=[])
    parser.add_argument("--with-requirements", action="append", default=[])
    parser.add_argument("--frozen", "--locked", "--no-sync", "--no-dev", "--script", action="count")
    parser.add_argument("--no-project", action="store_true")
    parser.add_argument("-m", "--module", action="store_true")
    given, command, arguments = parser.read(words)
    if given.module or command.endswith(".py"):
        command, arguments = "python", [*(["-m"] if given.module else []), command, *arguments]
    cwd = Path(os.path.normpath(cwd / given.directory))
    script = cwd / (arguments[0] if command == "python" and arguments else "")
    has_own_needs = script.suffix == ".py" and os.access(script, os.R_OK) and b"# /// script" in script.read_bytes()
    start = Path(os.path.normpath(cwd / given.project))
    projects = [folder for folder in (start, *start.parents) if os.access(folder / "pyproject.toml", os.F_OK)]
    project = projects[0] if projects and not given.no_project and not has_own_needs else None
    lists = [*given.with_requirements, *([str(script)] if has_own_needs else [])]
    others = [*given.also, *(word for path in lists for word in ("--requirements", path))]
    is_ready = project is not None and (project / ".venv").is_dir() and not (others or given.extra or in_image)

    def environment(folder: Path) -> Path:
        return project / ".venv" if project and is_ready else folder / "project_environment"

    def steps(folder: Path) -> list[list[str]]:
        python = [f"--python={version}" for version in vars(given)["--python"]]
        extras = [f"--extra={extra}" for extra in given.extra]
        make = [uv, "venv", "--allow-existing", "--no-project", *python, str(environment(folder))]
        make = [uv, "sync", "--project", str(project), *_uv_options(given), *extras] if project else make
        options = _uv_options(argparse.Namespace(**vars(given) | {"--python": [str(environment(folder))]}))
        return [] if is_ready else [make, *([[uv, "pip", "install", *options, *others]] if others else [])]

    return Installation(
        steps=steps,
        executable=lambda folder: environment(folder) / "bin" / command,
        arguments=arguments,
        cwd=cwd,
        uses_cwd=True,
        env=_uv_places,
    )


def _names_a_relative_path(words: list[str]) -> bool:
    return any(word.startswith(".") for word in words)
