"""The supervisor needs Python, and an image may hold a single binary. So each container is given its own Python."""

import ast
import asyncio
import io
import platform
import subprocess
import sys
import tarfile
from pathlib import Path

from ghostlab_formats.errors import HarnessError
from ghostlab_sandbox.archives import add_files
from ghostlab_sandbox_broker.backends.base import SandboxRequest
from ghostlab_sandbox_broker.backends.child import GUEST
from ghostlab_sandbox_broker.backends.container.cleanup import label_of, removing_containers
from ghostlab_sandbox_broker.backends.container.engine import Engine

HOME = "/.ghostlab"
SUPERVISOR_COMMAND = [
    *(f"{HOME}/python/bin/loader", "--library-path", f"{HOME}/python/lib", f"{HOME}/python/bin/python3"),
    *("-I", "-S", "-B", "-X", "utf8", "-c"),
    f"import sys; sys.path.append({HOME!r}); from guest.start import main; main()",
]

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_IMPORTED_LATE = (
    *("encodings.ascii", "encodings.idna", "encodings.latin_1", "encodings.utf_8", "gzip", "locale"),
    *("traceback", "warnings", "ntpath"),
)
"""By the standard library itself."""


async def packed_runtime(engine: Engine, architecture: str, stock_image: str, requested: SandboxRequest) -> bytes:
    """A tar archive of HOME. The Python is this machine's if containers can run that, or else the stock image's."""
    script = Path(__file__).with_name("pack_python.py").read_text("utf-8")
    sources = {path.name: path.read_text("utf-8") for path in GUEST.glob("*.py")}
    words = ["-I", "-S", "-c", script, f"{HOME[1:]}/python", *_imports_of(sources), *_IMPORTED_LATE]
    if is_like_this_machine(architecture):
        done = await asyncio.to_thread(subprocess.run, [sys.executable, *words], capture_output=True, check=False)
        if done.returncode:
            raise HarnessError(f"Cannot copy this Python for a container: {done.stderr.decode(errors='replace')}")
        python = done.stdout
    else:
        image = (await engine.image(stock_image, platform=f"linux/{architecture}"))["Id"]
        options = [
            "--rm",
            "--network=none",
            "--log-driver=none",
            f"--label={label_of(requested)}",
            "--entrypoint=python3",
        ]
        async with removing_containers(engine, requested):
            python = await engine.run("run", *options, image, *words, may_be_cut_short=False)
    with tarfile.open(fileobj=(packed := io.BytesIO(python)), mode="a") as archive:
        add_files(archive, {f"{HOME}/guest/{name}": source for name, source in sources.items()}, 0o644)
    return packed.getvalue()


def is_like_this_machine(architecture: str) -> bool:
    return platform.system() == "Linux" and _ARCHITECTURES.get(platform.machine()) == architecture


def _imports_of(sources: dict[str, str]) -> list[str]:
    nodes = [node for source in sources.values() for node in ast.walk(ast.parse(source))]
    plain = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    return sorted(plain | {node.module or "" for node in nodes if isinstance(node, ast.ImportFrom) and not node.level})
