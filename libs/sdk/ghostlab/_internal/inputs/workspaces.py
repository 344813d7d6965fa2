"""Packs a workspace for an agent: its files as they stand, and of its repository only the commit at HEAD."""

import asyncio
import os
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ghostlab._internal.inputs.uploads import Uploader
from ghostlab_formats.agents.workspace import WorkspaceFilters
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.validation import parse_document
from ghostlab_formats.scoring.benchmark import BenchmarkTask
from ghostlab_formats.security.sandbox import SANDBOX_ROOT
from ghostlab_formats.text.wording import gist
from ghostlab_sandbox.archives import pack_tree
from ghostlab_sandbox.guest.filters import is_left_out
from ghostlab_sandbox.guest.links import is_within
from ghostlab_sandbox.trees import BadTreeError, Tree
from ghostlab_wire.v1.conversation import Workspace

_MOST_NAMED = 50
_CACHES = ("__pycache__", ".pytest_cache")
# A repository's own settings can name programs. These are the ways to them from the commands that are run here.
_INERT = ("-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}")
_NO_FETCHING = {"GIT_ALLOW_PROTOCOL": "none"}


@dataclass
class Folder:
    """A workspace on the user's machine."""

    path: Path
    filters: WorkspaceFilters = field(default_factory=WorkspaceFilters)
    ignored: set[str] = field(init=False, default_factory=set)

    def __post_init__(self) -> None:
        if not self.path.is_dir():
            raise UsageError(
                f"{self.path}: there is no such folder. A workspace is the folder that the agent works in."
            )
        self.path = self.path.resolve()
        if self._is_repository:
            listing = self._ask_git("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
            self.ignored = {path.rstrip("/") for path in listing.split("\0") if path}

    def is_withheld(self, path: str) -> bool:
        """Any repository's own data, the lab's, and what Git ignores unless it is retained."""
        names = path.split("/")
        if ".git" in names or ".ghostlab" in names:
            return True
        is_ignored = any("/".join(names[:depth]) in self.ignored for depth in range(1, len(names) + 1))
        return is_ignored and not any(is_within(path, kept) or is_within(kept, path) for kept in self.filters.retain)

    def is_outside_state(self, path: str) -> bool:
        return self.is_withheld(path) or is_left_out(path, self.filters.excludes, self.filters.retain)

    async def send(self, upload: Uploader) -> Workspace:
        name = self.path.name or "workspace"
        with tempfile.TemporaryDirectory(prefix="ghostlab-") as scratch:
            try:
                state, head, archives = await asyncio.to_thread(self._pack, name, Path(scratch))
            except BadTreeError as error:
                raise UsageError(f"{self.path}: this workspace cannot be sent: {error}.") from None
            blobs = [await upload(archive) for archive in archives]
        missed = [path for path in self.ignored if self.is_withheld(path) and not is_left_out(path, _CACHES, [])]
        return Workspace(
            source=str(self.path),
            target=f"{SANDBOX_ROOT}/{name}",
            archives=blobs,
            filters=self.filters,
            state_sha256=state,
            head=head,
            left_out=sorted(missed)[:_MOST_NAMED],
        )

    @property
    def private_folders(self) -> list[str]:
        """What the agent must not find by another way. A linked worktree has its history elsewhere."""
        return [str(self.path), *([self._git_path("objects")] if self._is_repository else [])]

    @property
    def _is_repository(self) -> bool:
        return (self.path / ".git").exists()

    def _pack(self, name: str, scratch: Path) -> tuple[str, str | None, list[Path]]:
        with Tree() as tree:
            tree.add_folder(self.path, self.is_outside_state)
            state = self.filters.hash_of(tree.entries)
        archives = [_packed(self.path, name, scratch / "files.tar", self.is_withheld)]
        head = self._ask_git("rev-list", "-1", "--ignore-missing", "HEAD", "--") if self._is_repository else ""
        if head:
            self._copy_commit(head, scratch / "git")
            archives.append(_packed(scratch / "git/.git", f"{name}/.git", scratch / "git.tar"))
        return state, head or None, archives

    def _copy_commit(self, head: str, folder: Path) -> None:
        """Makes a repository that borrows the user's objects for a moment, and never reads that one's settings."""
        object_format = self._ask_git("rev-parse", "--show-object-format")
        folder.mkdir()
        _git(folder, "init", "--template=", "--initial-branch=main", f"--object-format={object_format}")
        (folder / ".git/shallow").write_text(f"{head}\n")
        borrowed = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": '"{}"'.format(self._git_path("objects").replace('"', r"\""))}
        _git(folder, "pack-objects", "--revs", "--quiet", ".git/objects/pack/pack", stdin=f"{head}\n", env=borrowed)
        _git(folder, "-c", "core.logAllRefUpdates=false", "update-ref", "HEAD", head)
        _git(folder, "read-tree", "HEAD")

    def _git_path(self, name: str) -> str:
        return str((self.path / self._ask_git("rev-parse", "--git-path", name)).resolve())

    def _ask_git(self, *arguments: str) -> str:
        return _git(self.path, "--git-dir=.git", "--work-tree=.", *arguments)


def filters_of(task: BenchmarkTask, source: Path) -> WorkspaceFilters:
    return parse_document(
        {"excludes": task.workspace_exclude, "retain": task.workspace_retain}, WorkspaceFilters, source
    )


def _packed(folder: Path, name: str, archive: Path, skip: Callable[[str], bool] = lambda path: False) -> Path:
    with archive.open("wb") as file:
        pack_tree(folder, name, file, skip)
    return archive


def _git(folder: Path, *arguments: str, stdin: str = "", env: dict[str, str] | None = None) -> str:
    # In a Git hook or a CI job, the variables may point at another repository.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            ["git", *_INERT, *arguments],
            cwd=folder,
            env=inherited | _NO_FETCHING | (env or {}),
            input=stdin.encode(),
            capture_output=True,
            check=True,
        )
    except FileNotFoundError:
        raise UsageError(f"{folder} is a Git repository, and `git` is not on PATH. Install it.") from None
    except subprocess.CalledProcessError as error:
        raise UsageError(f"Git cannot read the workspace's repository: {gist(os.fsdecode(error.stderr))}") from None
    return os.fsdecode(done.stdout).removesuffix("\n")
