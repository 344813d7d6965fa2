"""Writes the Python that runs it to stdout, as a tar archive that works in any Linux image.

    pack_python.py FOLDER MODULE...

The archive has only what those modules need, with the C library and its loader. This runs on Python 3.9 or later.
"""

from __future__ import annotations

import ctypes
import importlib
import importlib.util
import io
import marshal
import sys
import tarfile
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import ExtensionFileLoader, PathFinder, SourceFileLoader, SourcelessFileLoader
from pathlib import Path


class _LoadedObject(ctypes.Structure):
    _fields_ = (("address", ctypes.c_void_p), ("name", ctypes.c_char_p))


def _libraries() -> list[Path]:
    """Under the names that they were asked for by, which /proc/self/maps does not tell."""
    names: list[bytes] = []

    def note(found: ctypes._Pointer[_LoadedObject], *_: object) -> int:
        names.append(found.contents.name)
        return 0

    visitor = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(_LoadedObject), ctypes.c_size_t, ctypes.c_void_p)
    ctypes.CDLL(None).dl_iterate_phdr(visitor(note), None)
    return [Path(name.decode()) for name in names[1:] if name and b"/" in name]


def _files() -> Iterator[tuple[str, bytes]]:
    standard = f"{getattr(sys, 'platlibdir', 'lib')}/python{sys.version_info[0]}.{sys.version_info[1]}"
    extensions = set()
    for name in list(sys.modules):  # By name, since a module may have put another in its own place.
        package = name.rpartition(".")[0]
        spec = PathFinder.find_spec(name, getattr(sys.modules.get(package), "__path__", []) if package else sys.path)
        if spec and isinstance(spec.loader, ExtensionFileLoader):
            extensions.add(file := Path(spec.loader.path))
            yield f"{standard}/lib-dynload/{file.name}", file.read_bytes()
        elif spec and isinstance(spec.loader, (SourceFileLoader, SourcelessFileLoader)):
            path = name.replace(".", "/") + ("/__init__" if spec.submodule_search_locations else "")
            code = marshal.dumps(spec.loader.get_code(name))
            yield f"{standard}/{path}.pyc", importlib.util.MAGIC_NUMBER + bytes(12) + code
    yield f"{standard}/lib-dynload/.keep", b""
    yield "bin/python3", Path(sys.executable).read_bytes()
    for library in set(_libraries()) - extensions:
        yield f"lib/{library.name}", library.read_bytes()
        if library.name.startswith(("ld-", "ld64.")):
            yield "bin/loader", library.read_bytes()


def main(folder: str, modules: list[str]) -> None:
    for name in modules:
        with suppress(ImportError):  # Some are for other versions of Python.
            importlib.import_module(name)
    with tarfile.open(fileobj=sys.stdout.buffer, mode="w|") as archive:
        for path, content in dict(_files()).items():
            member = tarfile.TarInfo(f"{folder}/{path}")
            member.size, member.mode = len(content), 0o755
            archive.addfile(member, io.BytesIO(content))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
