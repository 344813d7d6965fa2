"""What the plain install brings with it, and how the source uses that."""

import ast
import sys
import tomllib
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from support.programs import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PACKAGES = [ROOT / path for path in PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]]
MOST_MEGABYTES = 600


def plain_install():
    """The names of its distributions, with those that a new virtual environment has."""
    seen, wanted = set(), [*map(Requirement, [*PROJECT["project"]["dependencies"], "pip", "setuptools"])]
    for requirement in wanted:
        name = canonicalize_name(requirement.name)
        for extra in {"", *requirement.extras}:
            if (name, extra) not in seen:
                seen.add((name, extra))
                needs = map(Requirement, distribution(name).requires or [])
                wanted += [need for need in needs if not need.marker or need.marker.evaluate({"extra": extra})]
    return {name for name, _ in seen}


def megabytes(paths):
    """As `du -m` counts them, with the bytecode that pip compiles."""
    files = {Path(path) for path in paths}
    tag = sys.implementation.cache_tag
    files |= {file.parent / "__pycache__" / f"{file.stem}.{tag}.pyc" for file in files if file.suffix == ".py"}
    files |= {file.parent for file in files}
    return sum(-(-file.stat().st_size // 4096) for file in files if file.exists()) / 256


def test_the_plain_install_stays_small():
    sizes = {name: megabytes(file.locate() for file in distribution(name).files) for name in plain_install()}
    sizes["ghostlab-platform"] = megabytes(file for package in PACKAGES for file in package.rglob("*"))
    largest = {name: round(sizes[name]) for name in sorted(sizes, key=sizes.get, reverse=True)[:10]}
    assert sum(sizes.values()) < MOST_MEGABYTES, f"Make an extra of what few users need. The largest: {largest}"


def imported_names(file):
    for node in ast.walk(ast.parse(file.read_text())):
        match node:
            case ast.Import():
                yield from (alias.name for alias in node.names)
            case ast.ImportFrom(level=0):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)
            case ast.Call(func=ast.Attribute(attr="import_module"), args=[ast.Constant(value=name)]):
                yield name


def test_no_private_module_of_a_dependency_is_imported():
    private = [
        f"{file.relative_to(ROOT)}: {name}"
        for package in PACKAGES
        for file in package.rglob("*.py")
        if "_pb2" not in file.name
        for name in imported_names(file)
        if not name.startswith(("ghostlab", "__future__")) and "._" in f".{name}"
    ]
    assert private == []
