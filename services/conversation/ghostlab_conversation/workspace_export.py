"""The canonical export of what an agent left. It is put together here, where the agent can change nothing."""

import asyncio
import mmap
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath

from ghostlab_formats.agents.artifact_record import ArtifactRecord, Exported, WorkspaceExport
from ghostlab_formats.agents.workspace import USUAL_EXCLUDES, WorkspaceFilters, WorkspaceStatus
from ghostlab_formats.blob import Files
from ghostlab_formats.document import JsonObject, json_text, utf8
from ghostlab_formats.security.sandbox import SANDBOX_ROOT, Program
from ghostlab_formats.security.secrets import SHORTEST_SECRET
from ghostlab_formats.text.wording import gist, some
from ghostlab_runtime.work import Work
from ghostlab_sandbox import ProgramNotStartedError, Sandbox, TooLargeError
from ghostlab_sandbox.guest.filters import is_left_out
from ghostlab_sandbox.trees import BadTreeError, Tree
from ghostlab_wire.v1.conversation import RunArtifactRequest, Workspace

_GIT_SECONDS = 300
_PATCH = f"{SANDBOX_ROOT}/.cache/diff.patch"


class _GitError(Exception):
    pass


async def export_workspace(work: Work, sandbox: Sandbox, request: RunArtifactRequest, record: ArtifactRecord) -> Files:
    """Records the workspace's hash, and returns the export's files if the request names an archive."""
    workspace, filters = request.workspace, request.workspace.filters
    with tempfile.TemporaryDirectory(prefix="ghostlab-") as folder, Tree() as tree:
        raw = Path(folder, "raw")
        state = record.workspace_output_sha256 = await _fetch(sandbox, workspace, raw, tree)
        if not request.archive:
            return {}
        record.warnings += await asyncio.to_thread(_cautions, tree, raw, work.secrets)
        archive = Path(folder, PurePosixPath(request.archive).name)
        await asyncio.to_thread(tree.save, archive)
        blob, entries, size = await work.put_blob(archive), tree.entries, tree.total_bytes
    patch, changes = await _seen_by_git(sandbox, workspace, record)
    if changes["git"]:
        with suppress(_GitError):
            record.warnings += _tracked_but_left_out(await _git(sandbox, workspace, "ls-files", "-z"), filters)
    export = record.workspace_export = WorkspaceExport(
        archive=request.archive, state_sha256=state, file_count=len(entries), total_bytes=size, git=changes["git"]
    )
    status = WorkspaceStatus(
        **dict(filters),
        **export.model_dump(exclude={"status", "diff", "untracked"}),
        root=PurePosixPath(workspace.target).name,
        files=entries,
        archive_sha256=blob.digest,
        archive_bytes=blob.size,
    )
    record.exports.append(Exported(path=export.archive, source=workspace.target, sha256=blob.digest, bytes=blob.size))
    return {
        export.archive: blob,
        export.status: await work.put_blob(utf8(json_text(status.model_dump()))),
        export.diff: await work.put_blob(work.scrub(patch.decode("latin-1")).encode("latin-1")),
        export.untracked: json_text(changes),
    }


async def state_in(sandbox: Sandbox, workspace: Workspace) -> str | None:
    """The hash of this sandbox's copy, if it can be read."""
    with tempfile.TemporaryDirectory(prefix="ghostlab-") as folder, Tree() as tree:
        try:
            return await _fetch(sandbox, workspace, Path(folder, "raw"), tree)
        except (OSError, TooLargeError, BadTreeError):
            return None


async def _fetch(sandbox: Sandbox, workspace: Workspace, raw: Path, tree: Tree) -> str:
    """Fills the archive and the tree, and returns the state's hash."""
    filters = workspace.filters
    download = partial(sandbox.get_archive, workspace.target, raw, exclude=filters.excludes, retain=filters.retain)
    try:
        await download()
    except PermissionError:
        # A test of permissions can leave a file that its owner may not read, which must not cost all the work.
        with suppress(ProgramNotStartedError):
            await sandbox.run(Program(argv=["chmod", "-R", "u+rX", workspace.target], cwd=SANDBOX_ROOT))
        await download()
    await asyncio.to_thread(tree.add_archive, raw)
    return await asyncio.to_thread(filters.hash_of, tree.entries)


def _cautions(tree: Tree, raw: Path, secrets: Mapping[str, str]) -> list[str]:
    """The archive is never scrubbed or mended: a score must be of what the agent really wrote."""
    cautions = []
    with raw.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        telling = {name: utf8(value) for name, value in secrets.items() if len(value) >= SHORTEST_SECRET}
        if found := [name for name, value in telling.items() if content.find(value) >= 0]:
            cautions.append(f"The workspace's archive holds the value of {some(found)}. Do not publish it.")
    try:
        tree.check_links()
    except BadTreeError as error:
        cautions.append(f"scorer-run will refuse this archive, since {error}. See --workspace-exclude.")
    return cautions


def _tracked_but_left_out(tracked: list[str], filters: WorkspaceFilters) -> list[str]:
    """Source code in a folder such as src/build would be missing from the candidate, through no fault of the agent."""
    asked = set(filters.excludes) - set(USUAL_EXCLUDES)
    left_out = (path for path in tracked if is_left_out(path, USUAL_EXCLUDES, filters.retain))
    if not (missed := [path for path in left_out if not is_left_out(path, asked, [])]):
        return []
    return [f"The archive leaves out files that Git tracks: {some(missed)}. --workspace-retain keeps a path."]


async def _seen_by_git(sandbox: Sandbox, workspace: Workspace, record: ArtifactRecord) -> tuple[bytes, JsonObject]:
    """Git runs in the sandbox, since it obeys the agent's settings. The diff includes what the agent committed."""
    if workspace.head:
        try:
            await sandbox.put_files({_PATCH: b""})
            against = [workspace.head, "--no-ext-diff", "--no-textconv", "--no-color", "--"]
            form = ["--binary", "--src-prefix=a/", "--dst-prefix=b/", f"--output={sandbox.path(_PATCH)}"]
            await _git(sandbox, workspace, "diff", *form, *against)
            changed = await _git(sandbox, workspace, "diff", "--name-only", "--no-renames", "-z", *against)
            untracked = await _git(sandbox, workspace, "ls-files", "-z", "--others", "--exclude-standard")
            changes = {"git": True, "head": workspace.head, "untracked": untracked, "changed": changed}
            return await sandbox.read_file(_PATCH), changes
        except (_GitError, ProgramNotStartedError, OSError, TooLargeError) as error:
            record.warnings.append(f"The export has no diff. {error}")
    return b"", {"git": False, "untracked": [], "changed": []}


async def _git(sandbox: Sandbox, workspace: Workspace, *arguments: str) -> list[str]:
    done = await sandbox.run(Program(argv=["git", *arguments], cwd=workspace.target), timeout=_GIT_SECONDS)
    if done.exit_code:
        raise _GitError(f"git {arguments[0]} failed: {gist(done.stderr)}")
    return sorted(filter(None, done.stdout.split("\0")))
