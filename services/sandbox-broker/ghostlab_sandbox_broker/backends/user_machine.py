"""Where the user stands on the machine that the broker shares with them."""

import os
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ghostlab_formats.security.logins import logins_folder
from ghostlab_formats.security.sandbox import SANDBOX_ROOT, Program, SandboxConfig, Staged, inside_sandbox

_CROWDED = ("/tmp", "/var/tmp", "/home", "/opt", "/mnt", "/media", "/srv", "/var", "/var/lib", "/etc")
_CROWDED_AT_HOME = (".local", ".config", ".cache", "Library", "AppData")


@dataclass(frozen=True)
class UserMachine:
    config: SandboxConfig
    home: Path
    path: str
    cwd: str

    @classmethod
    def of(cls, config: SandboxConfig) -> "UserMachine":
        staged = config.staged or Staged()
        return cls(config, Path(staged.home or Path.home()), staged.path or os.environ.get("PATH", ""), staged.cwd)

    def placed(self, program: Program) -> Program:
        """The program with its working directory: the user's own, unless the configuration moves it inside."""
        stays_inside = self.config.workdir != SANDBOX_ROOT or not self.cwd
        if self.config.uploads and not stays_inside:
            words = [word for word in program.argv if word and not word.startswith("/")]
            stays_inside = not any(os.path.lexists(Path(self.cwd, word)) for word in words)
        start = self.config.workdir if stays_inside else self.cwd
        cwd = Path(os.path.normpath(Path(start, program.cwd or "")))
        return program.model_copy(update={"cwd": cwd.as_posix()})

    def is_crowded(self, folder: Path) -> bool:
        """Whether a folder holds much more of the user's than any one program needs."""
        return folder in self._crowded or folder.is_relative_to(self._logins)

    @cached_property
    def _logins(self) -> Path:
        return logins_folder(self.home).resolve()

    @cached_property
    def _crowded(self) -> set[Path]:
        home, at_home = self.home.resolve(), (self.home / name for name in _CROWDED_AT_HOME)
        named = [*at_home, *map(Path, (*_CROWDED, tempfile.gettempdir()))]
        real = (Path(os.path.realpath(each)) for each in named)  # On macOS, /tmp and /etc are links.
        return {home, *home.parents, *self._logins.parents, *named, *real}

    @property
    def hidden(self) -> list[Path]:
        return list(map(Path, self.config.staged.hidden)) if self.config.staged else []

    def holds_answers(self, folder: Path) -> bool:
        return any(path.is_relative_to(folder) for path in self.hidden)

    def is_private(self, folder: Path) -> bool:
        return self.is_crowded(folder) or self.holds_answers(folder)

    def locate(self, word: str, cwd: str) -> Path | None:
        """The path on this machine that a word of a command would name."""
        path = os.path.normpath(Path(cwd, word))
        return None if not word or "\0" in word or inside_sandbox(path) else Path(path)
