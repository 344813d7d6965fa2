"""Digests of the files that a target is made of, so that a result can tell when they have been edited."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from ghostlab_formats.document import fingerprint
from ghostlab_formats.parsing.reader import read_text

_JAVASCRIPT = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".tsx")
# A server may write to a data file that its command names, and that makes it no other server.
_PROGRAM_SUFFIXES = (*_JAVASCRIPT, ".py", ".pyz", ".sh", ".rb", ".pl", ".php", ".go", ".jar", ".dll")
_SOURCE_SUFFIXES = (*_PROGRAM_SUFFIXES, ".rs", ".java", ".kt", ".cs", ".ex")
_BUILT_OR_INSTALLED = {"node_modules", "site-packages", "vendor", "dist", "build", "out", "target", "venv", "obj"}
_TASK_RUNNERS = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), "package.json"),
    "deno": "deno.json*",
    "go": "go.mod",
    "cargo": "Cargo.toml",
    "dotnet": "*.csproj",
    "mix": "mix.exs",
    "mvn": "pom.xml",
    "gradle": "build.gradle*",
    "make": "Makefile",
    "just": "justfile",
}
"""Each with the file that makes a folder its project."""
_PYTHON_IMPORT = re.compile(r"^[ \t]*(?:from +(\w+)|import +([\w., ]+))", re.MULTILINE)
_RELATIVE_IMPORT = re.compile(r"""\b(?:from|import|require)[ (]*["'](\.\.?/[^"'\n\0]{,200})["']""")


def programs_in(argv: Sequence[str], *folders: Path) -> dict[str, str]:
    """By the name that a report gives each. A relative path counts from the first folder that has it."""
    digests = {}
    for before, word in pairwise(["", *argv]):
        path = os.path.expanduser(os.path.expandvars(word))  # noqa: PTH111
        folder = next((each for each in folders if os.path.isfile(each / path)), None)  # noqa: PTH113
        if folder and (path.endswith(_PROGRAM_SUFFIXES) or (not before and _is_built_here(path))):
            digests[word] = digest_of(folder / path)
            digests[f"the code that {word} imports"] = digest_of_imports(folder / path, folder)
        elif code := next(filter(None, (_code_named(path, before, each) for each in folders)), None):
            digests[f"the code of {word}"] = _digest_of_all(code)
    return digests


def skill_files(file: Path) -> dict[Path, str]:
    """Its SKILL.md, and the files beside it that it names."""
    named = (file.parent / name for name in re.findall(r"\w[\w./-]{0,200}\.\w+", read_text(file)))
    return {path: digest_of(path) for path in (file, *filter(os.path.isfile, named))}


def digest_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return "unreadable"


def digest_of_imports(script: Path, folder: Path) -> str:
    """Of the user's own code that it imports when it starts in this folder. It is empty if there is none."""
    around = [script.parent.parent] if (script.parent / "__init__.py").exists() else []
    imported = _with_imports([script], [script.parent, *around, folder, folder / "src"]) - {script.resolve()}
    return _digest_of_all(imported) if imported else ""


def changed(then: dict[str, str], now: dict[str, str]) -> list[str]:
    """Of what both know: an older run has no digests, and another machine may lack a file."""
    return [name for name, digest in now.items() if then.get(name, digest) != digest]


def _digest_of_all(files: Iterable[Path]) -> str:
    return fingerprint(sorted(map(digest_of, files)))


def _is_built_here(program: str) -> bool:
    """Such as `./server`, and no interpreter of a virtual environment."""
    return os.sep in program and not program.startswith(os.sep) and "venv" not in program


def _code_named(word: str, before: str, folder: Path) -> set[Path]:
    """What a task runner, a Python module or a console script stands for in this folder."""
    name, roots = Path(word).name, [folder, folder / "src"]
    if marker := _TASK_RUNNERS.get("npm" if (before, word) == ("node", ".") else name):
        return set(_sources_under(folder)) if any(folder.glob(marker)) else set()
    entry_point = re.compile(rf"""^"?{re.escape(name)}"? *= *["'](\w+)[\w.]*:""", re.MULTILINE)
    module = re.match(r"(\w+)" if before == "-m" else r"(\w+)[\w.]*:\w+$", word)
    module = module or entry_point.search(_text_of(folder / "pyproject.toml"))
    return _with_imports(_python_files(module[1], roots), roots) if module else set()


def _with_imports(files: Iterable[Path], roots: list[Path]) -> set[Path]:
    """A Python package counts whole, since it may load its modules by name."""
    found, modules, waiting = set[Path](), set[str](), list(files)
    while waiting:
        if (file := waiting.pop().resolve()) in found:
            continue
        found.add(file)
        if file.suffix == ".py":
            lines = _PYTHON_IMPORT.findall(_text_of(file))
            new = {name for line in lines for name in re.findall(r"(?:^|, *)(\w+)", "".join(line))} - modules
            modules |= new
            waiting += [each for module in new for each in _python_files(module, roots)]
        elif file.suffix in _JAVASCRIPT and "node_modules" not in file.parts:
            waiting += [each for name in _RELATIVE_IMPORT.findall(_text_of(file)) for each in _script_files(file, name)]
    return found


def _python_files(module: str, roots: list[Path]) -> list[Path]:
    files = (file for root in roots for file in (root / f"{module}.py", *_sources_under(root / module)))
    return [file for file in files if file.suffix == ".py" and os.path.isfile(file)]  # noqa: PTH113


def _script_files(importer: Path, name: str) -> Iterator[Path]:
    """TypeScript writes `./a.js` for `./a.ts`."""
    stems = (name.removesuffix(".js"), f"{name}/index")
    names = [name] * name.endswith(_JAVASCRIPT) + [stem + suffix for stem in stems for suffix in _JAVASCRIPT]
    return filter(os.path.isfile, (importer.parent / each for each in names))


def _sources_under(root: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name[0] != "." and name not in _BUILT_OR_INSTALLED]
        yield from filter(os.path.isfile, (Path(folder, name) for name in names if name.endswith(_SOURCE_SUFFIXES)))


def _text_of(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig", errors="replace")
    except OSError:
        return ""
