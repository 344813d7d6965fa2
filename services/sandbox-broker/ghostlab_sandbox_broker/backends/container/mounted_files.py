"""Hides from a `docker run` server what bubblewrap would hide in the folders that it mounts."""

import os
import posixpath
import re
from pathlib import Path, PurePosixPath

from ghostlab_formats.security.sandbox import Program
from ghostlab_sandbox_broker.backends.bubblewrap.exposure import Exposure, words_of
from ghostlab_sandbox_broker.backends.bubblewrap.hiding import Hiding, hiding_for
from ghostlab_sandbox_broker.backends.user_machine import UserMachine


def hiding_in(sources: dict[str, Path], program: Program, machine: UserMachine) -> Hiding:
    """`sources` are by their paths in the container, which are also those that `program` names."""

    def outside(word: str) -> Path:
        path = PurePosixPath(posixpath.normpath(posixpath.join(program.cwd or "/", word)))
        target = max(filter(path.is_relative_to, sources), key=len, default=None)
        return sources[target] / path.relative_to(target) if target else Path(os.devnull, path.name)

    words = words_of(program.argv)
    named = (outside(re.sub(r"^[-\w]+=", "", word)) for word in (*words, *program.env.values()))
    exposure = Exposure(machine)
    exposure.throwaway = {*sources.values(), *filter(os.path.isfile, named)}
    exposure.folders = set(filter(Path.is_dir, sources.values()))
    argv = [str(outside(word)) if word.startswith("/") else word for word in words]
    return hiding_for(exposure, [Program(argv=argv, env={"PATH": ""}, cwd=str(outside(".")))], run_id="")
