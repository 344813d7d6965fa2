"""Notes the files that an agent creates in its working directory, which are a skill's real output."""

import posixpath
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from ghostlab_conversation.environment import Environment
from ghostlab_conversation.workspace import own_folder
from ghostlab_formats.conversations.conversation import Artifacts, CreatedFile
from ghostlab_formats.security.sandbox import Program

MOST_FILES = 50
LONGEST_PREVIEW = 2000


@asynccontextmanager
async def watch_for_new_files(environment: Environment, artifacts: Artifacts) -> AsyncIterator[None]:
    """Fills in `artifacts` when the block ends well."""
    sandbox, root = environment.sandboxes.get("agent"), own_folder(environment.participants.agent)
    if sandbox is None or root is None:
        yield
        return
    before = await sandbox.snapshot(roots=[root])
    counted = await sandbox.run(Program(argv=["sh", "-c", 'find "$0" -type f | wc -l', sandbox.path(root)], cwd="/"))
    artifacts.root, artifacts.before_count = root, int(counted.stdout.strip() or 0)
    yield
    for path in (await sandbox.changes_since(before)).created[:MOST_FILES]:
        with suppress(OSError):
            content = await sandbox.read_file(path)
            preview = environment.work.scrub(content[: LONGEST_PREVIEW * 8].decode(errors="replace"))[:LONGEST_PREVIEW]
            name = posixpath.relpath(sandbox.path(path), sandbox.path(root))
            artifacts.created.append(CreatedFile(path=name, size=len(content), preview=preview))
