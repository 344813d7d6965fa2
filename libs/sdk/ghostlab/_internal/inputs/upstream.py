"""The replies of a server's web API: from flags and files to what the lab is sent, and back into a recording."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from ghostlab.frontend import frontend, say, warn
from ghostlab.options import Options
from ghostlab_formats.blob import Blob
from ghostlab_formats.errors import UsageError
from ghostlab_formats.files import temporary_path, write_atomically
from ghostlab_formats.parsing.reader import read_document
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.targets.upstream import StubFile, Upstream
from ghostlab_formats.targets.upstream_files import (
    RECORDED_PARTS,
    Har,
    HarLog,
    UpstreamReplies,
    read_openapi,
    read_recording,
)
from ghostlab_formats.text.wording import count

_KEYS = {
    "upstream_stubs": "stubs",
    "upstream_recording": "recording",
    "upstream_openapi": "openapi",
    "record": "record",
}


def upstream_words(options: Options, *, is_whole_run: bool = False) -> list[str]:
    """The flags as they would be typed again. A single case is not to replace the recording, so it replays it."""
    given = {name: str(options[name]) for name in _KEYS if options.get(name)}
    if "record" in given and not is_whole_run:
        given["upstream_recording"] = given.pop("record")
    return [word for name, path in given.items() for word in (f"--{name.replace('_', '-')}", path)]


def apply_upstream_flags(config: SandboxConfig, options: Options, *, is_remote: bool) -> None:
    if not (given := [name for name in _KEYS if options.get(name)]):
        return
    flag = f"--{given[0].replace('_', '-')}"
    if is_remote or config.with_backend(options.get("sandbox")).has_network:
        raise UsageError(
            f"{flag} is for a server that the lab starts in a sandbox with no network. "
            "Give its command, without --network, --sandbox local or allowed hosts."
        )
    if "record" in given and frontend().detaches:
        raise UsageError("--record needs the end of the run, and --detach does not wait for it. Leave out one.")
    paths = {_KEYS[name]: str(Path(options[name]).absolute()) for name in given}
    config.upstream = (config.upstream or Upstream()).model_copy(update=paths)


def with_paths_from(upstream: Upstream, base: Path) -> Upstream:
    paths = {key: path for key in _KEYS.values() if isinstance(path := getattr(upstream, key), str) and path}
    return upstream.model_copy(update={key: str(base / Path(path).expanduser()) for key, path in paths.items()})


def read_replies(upstream: Upstream, base: Path) -> UpstreamReplies:
    files = with_paths_from(upstream, base)
    replies = UpstreamReplies(stubs=[] if isinstance(files.stubs, str) else files.stubs)
    if files.stubs and isinstance(files.stubs, str):
        replies.stubs = read_document(files.stubs, StubFile).stubs
    if files.recording and not files.record:
        replies.recording = read_recording(Path(files.recording))
    if files.openapi:
        replies.openapi = read_openapi(Path(files.openapi))
    return replies


async def send_replies(config: SandboxConfig, base: Path, upload: Callable[[Path], Awaitable[Blob]]) -> Blob | None:
    if config.upstream is None or config.has_network:
        return None
    replies = read_replies(config.upstream, base)
    with temporary_path() as file:
        file.write_text(replies.to_json(), encoding="utf-8")
        return await upload(file)


def save_recording(config: SandboxConfig, base: Path, run_folder: Path) -> None:
    """Joins what each sandbox of the run has recorded. An earlier recording is never replaced by an empty one."""
    if not (config.upstream and config.upstream.record):
        return
    path = Path(with_paths_from(config.upstream, base).record)
    parts = run_folder.rglob(f"{RECORDED_PARTS}/*.har")
    entries = [entry for part in parts for entry in Har.model_validate_json(part.read_bytes()).log.entries]
    if not entries:
        warn(f"No request reached a real API, so {path} was not written.")
        return
    entries.sort(key=lambda entry: entry.started_date_time)
    latest: dict[str, object] = {}
    changes = []
    for entry in entries:
        if latest.get(request := entry.request.model_dump_json()) != (
            reply := (entry.response.status, entry.response.content)
        ):
            latest[request] = reply
            changes.append(entry)
    write_atomically(path, Har(log=HarLog(entries=changes)).to_json())
    say(f"Recorded {count(len(changes), 'request')} in {path}. Replay them with --upstream-recording.")
