"""Steps that put or get a file. Their outcome has the form of a tool's reply."""

import base64
import posixpath

from ghostlab_formats.errors import HarnessError, InterruptedWorkError
from ghostlab_formats.jobs.steps import FileToPut, Step
from ghostlab_mcp.exchange import Exchange
from ghostlab_sandbox import Sandbox

LARGEST_FILE_READ = 1_000_000


async def file_step(sandbox: Sandbox, step: Step, folder: str = "") -> Exchange:
    """Relative paths start at `folder`. Raises TooLargeError."""
    try:
        if step.put_file:
            await _put(sandbox, step.put_file, folder)
            return as_reply(step, "")
        path = posixpath.join(folder, step.get_file)
        if listed := await sandbox.list_files(path, 50):
            return as_reply(step, "\n".join(listed))
        content = await sandbox.read_file(path, limit=LARGEST_FILE_READ)
    except OSError as error:
        return as_reply(step, str(error), is_error=True)
    return as_reply(step, content.decode(errors="replace"))


def as_reply(step: Step, text: str, *, is_error: bool = False) -> Exchange:
    result = {"content": [{"type": "text", "text": text}], "isError": is_error}
    return Exchange({"method": step.label}, {"result": result})


async def _put(sandbox: Sandbox, file: FileToPut, folder: str) -> None:
    path = posixpath.join(folder, file.path)
    if source := file.link_to or file.copy_of:
        await sandbox.duplicate(posixpath.join(folder, source), path, as_link=bool(file.link_to))
        return
    try:
        await sandbox.put_files({path: base64.b64decode(file.base64) if file.base64 else file.text})
    except InterruptedWorkError:
        raise
    except HarnessError as error:  # Such as a folder that is shown read-only.
        raise OSError(str(error)) from None
