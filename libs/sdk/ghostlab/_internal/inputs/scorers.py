"""Reads a task and its scorer package, and packs what a scoring sandbox may hold."""

import json
import posixpath
from pathlib import Path

from ghostlab._internal.inputs.participants import ParticipantResolver
from ghostlab._internal.inputs.residual_judge import residual_judge
from ghostlab._internal.inputs.uploads import Uploader
from ghostlab_formats.agents.workspace import WorkspaceEntry
from ghostlab_formats.blob import Blob
from ghostlab_formats.document import fingerprint
from ghostlab_formats.errors import UsageError
from ghostlab_formats.files import temporary_path
from ghostlab_formats.parsing.reader import read_data, read_document, read_text
from ghostlab_formats.parsing.validation import parse_document
from ghostlab_formats.scoring.scorer import Scorer, ScorerTask
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_sandbox.trees import BadTreeError, Tree
from ghostlab_wire.v1.scorer import Scoring

MANIFEST = "scorer.json"


async def read_scoring(task: Path, manifest: Path, resolver: ParticipantResolver, *, keep: bool = False) -> Scoring:
    """`manifest` may be the package's folder. `resolver.model` replaces the judge's own."""
    manifest = manifest / MANIFEST if manifest.is_dir() else manifest
    task_id, scorer = read_document(task, ScorerTask).task_id, read_document(manifest, Scorer)
    if scorer.task_id != task_id:
        raise UsageError(f"{manifest}: it scores the task {scorer.task_id!r}, and {task} is the task {task_id!r}.")
    try:
        with Tree() as package:
            package.add_folder(manifest.parent)
            package.check_links()
            digest = package_hash(package.entries, manifest)
            if scorer.package_sha256 not in (None, "", digest):
                raise UsageError(f"{manifest}: the package has changed since `package_sha256`. Its hash is {digest}.")
            archive = await _upload_as_mounted(package, resolver.upload)
    except BadTreeError as error:
        raise UsageError(f"{manifest.parent}: this scorer package cannot be used: {error}.") from None
    return Scoring(
        task=_as_json(task),
        scorer=scorer,
        package=archive,
        package_sha256=digest,
        sandbox=await _sandbox(scorer, manifest, resolver, keep),
        judge=await residual_judge(scorer.judge, manifest, resolver) if scorer.judge.enabled else None,
    )


def package_hash(entries: list[WorkspaceEntry], manifest: Path) -> str:
    """The manifest counts without `package_sha256`, so that it can state the hash."""
    unsigned = {key: value for key, value in read_data(manifest).items() if key != "package_sha256"}
    return fingerprint(
        [
            {"path": entry.path, "kind": "symlink", "target": entry.target}
            if entry.target
            else {
                "path": entry.path,
                "kind": "file",
                "sha256": fingerprint(unsigned) if entry.path == manifest.name else entry.sha256,
            }
            for entry in sorted(entries, key=lambda entry: entry.path.split("/"))
        ]
    )


async def upload_tree(tree: Tree, upload: Uploader) -> Blob:
    with temporary_path() as archive:
        tree.save(archive)
        return await upload(archive)


async def _upload_as_mounted(package: Tree, upload: Uploader) -> Blob:
    """The fixtures lie apart from the code, and links between the two still lead where they did."""

    def mounted(path: str) -> str:
        return path if path.split("/")[0] == "fixtures" else posixpath.join("scorer", path)

    with Tree() as tree:
        for entry in package.entries:
            path = mounted(entry.path)
            if entry.target:
                destination = mounted(package.destination(entry.path))
                tree.put_link(path, posixpath.relpath(f"/{destination}", posixpath.dirname(f"/{path}")))
            else:
                tree.put_file(path, package.content(entry.path), executable=entry.mode == "0755")
        return await upload_tree(tree, upload)


def _as_json(task: Path) -> str:
    """As written, unless a scorer's JSON parser could not read that."""
    text = read_text(task)
    try:
        json.loads(text)
    except ValueError:
        return json.dumps(read_data(task))
    return text


async def _sandbox(scorer: Scorer, manifest: Path, resolver: ParticipantResolver, keep: bool) -> SandboxConfig:
    runtime = scorer.runtime
    settings = runtime.model_dump(include={"image", "cpu", "startup_timeout"})
    settings |= {"memory": runtime.memory_mb and f"{runtime.memory_mb}Mi", "keep": keep}
    config = await resolver.staged(parse_document(settings, SandboxConfig, f"{manifest}, `runtime`"))
    assert config.staged
    # None of the user's variables: they could hold a credential, or tell who made the candidate.
    staged = config.staged.model_copy(update={"env": {}, "cwd": "", "hidden": [str(manifest.resolve().parent)]})
    return config.model_copy(update={"staged": staged})
