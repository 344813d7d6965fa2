"""From a target that names `server.json`, a bundle or its manifest to the server that the file describes."""

import os
import re
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from functools import cache, partial
from itertools import count
from pathlib import Path

from ghostlab._internal.records.sources import digest_of
from ghostlab.frontend import frontend
from ghostlab.jobs.typed_target import is_url
from ghostlab_formats.checks.finding_kinds.publishing import BUNDLE_NOT_PORTABLE, VERSION_DIFFERS
from ghostlab_formats.document import fingerprint
from ghostlab_formats.errors import HarnessError, UsageError
from ghostlab_formats.parsing.loose_json import text_at
from ghostlab_formats.publishing.bundle import MANIFEST, MOST_BYTES, unpack
from ghostlab_formats.publishing.inputs import Inputs
from ghostlab_formats.publishing.listing import Listing
from ghostlab_formats.publishing.manifest import manifest_connection, manifest_listing
from ghostlab_formats.publishing.published_file import PublishedFile
from ghostlab_formats.publishing.recognising import is_bundle, is_manifest, is_server_json
from ghostlab_formats.publishing.server_json import Entry, chosen_entry, entry_connection, server_json_listing
from ghostlab_formats.targets.target import Connection
from ghostlab_runtime.system import APART

_DOWNLOAD_SECONDS = 60
# Its input ends when this process does, even by SIGKILL. Windows keeps a folder until the server in it has gone.
_REMOVER = """
import os, shutil, sys, time
sys.stdin.buffer.read()
for pause in (0, 0.2, 1, 3):
    time.sleep(pause)
    shutil.rmtree(sys.argv[1], ignore_errors=True)
    if not os.path.exists(sys.argv[1]):
        break
"""


def described_by(path: Path, own: Connection, inputs: Inputs, closing: ExitStack) -> tuple[Connection, Listing]:
    """A command or a URL in `own` stands in for the file's. What is unpacked lasts until `closing` ends."""
    reader = _Reader(path, own, inputs, closing)
    if is_bundle(path):
        connection, listing = reader.bundle(path)
    elif is_manifest((file := PublishedFile.read(path)).data):
        connection, listing = reader.manifest(file)
    elif is_server_json(file.data):
        connection, listing = reader.server_json(file)
    else:
        raise file.refusal("`published` must name a server.json, a .mcpb bundle or its manifest.json.")
    inputs.finish(listing.file)
    if reader.has_stand_in:
        listing.notes.append(f"The server was not started the way that {listing.file} says.")
    added = {"env": connection.env | own.env, "headers": connection.headers | own.headers, "env_file": own.env_file}
    return connection.model_copy(update=added | {"cwd": own.cwd or connection.cwd}), listing


class _Reader:
    def __init__(self, path: Path, own: Connection, inputs: Inputs, closing: ExitStack) -> None:
        self._own, self._inputs = own, inputs
        self.has_stand_in = bool(own.command or own.url)
        self._scratch = cache(partial(_scratch_for, path, closing))
        self._stand_in = Connection(command=own.command, args=own.args, url=own.url)

    def server_json(self, file: PublishedFile) -> tuple[Connection, Listing]:
        if self.has_stand_in:
            return self._stand_in, server_json_listing(file, None)
        entry = chosen_entry(file, self._own.entry)
        connection, listing = entry_connection(file, entry, self._inputs, self._own), server_json_listing(file, entry)
        if entry.kind != "mcpb":
            return connection, listing
        started, bundled = self.bundle(self._bundle_of(file, entry, listing))
        started.env |= connection.env
        bundled.findings, bundled.notes = listing.findings + bundled.findings, listing.notes
        return started, bundled

    def manifest(self, file: PublishedFile) -> tuple[Connection, Listing]:
        if self.has_stand_in:
            return self._stand_in, manifest_listing(file)
        home = partial(self._folder, "home")
        return manifest_connection(file, self._inputs, home, self._own.env), manifest_listing(file)

    def bundle(self, path: Path) -> tuple[Connection, Listing]:
        folder = self._folder("bundle")
        oddities = unpack(path, folder)
        file = PublishedFile.read(folder / MANIFEST, path)
        connection, listing = self.manifest(file)
        program = Path(connection.argv[0])
        if program.is_relative_to(folder) and program.is_file() and not os.access(program, os.X_OK):
            oddities.append(f"Its program {program.relative_to(folder).as_posix()} is not marked executable.")
            program.chmod(0o755)
        listing.findings += [file.finding(BUNDLE_NOT_PORTABLE, (), each, keyword=each[:20]) for each in oddities]
        return connection, listing

    def _bundle_of(self, file: PublishedFile, entry: Entry, listing: Listing) -> Path:
        """The one that is about to be released, if it is at hand."""
        url, wanted = text_at(entry.data, "identifier"), text_at(entry.data, "fileSha256").lower()
        name = url.partition("?")[0].rpartition("/")[2]
        if built := next(filter(os.path.isfile, (file.path.parent / each / name for each in ("", "dist"))), None):
            listing.notes.append(f"The bundle is the {name} of this machine. Nothing was downloaded.")
            if wanted not in ("", digest := digest_of(built)):
                message = f"'fileSha256' is not the hash of {name}, which is {digest}. Hosts refuse such a bundle."
                listing.findings.append(file.finding(VERSION_DIFFERS, ("packages",), message))
            return built
        if not is_url(url):
            raise file.refusal("the `identifier` of its bundle is no address to download it from.")
        download = self._folder("download") / "bundle.mcpb"
        _download(url, download)
        if wanted not in ("", digest := digest_of(download)):
            raise file.refusal(f"'fileSha256' is not the hash of the bundle, which is {digest}. Hosts refuse it too.")
        return download

    def _folder(self, name: str) -> Path:
        (folder := self._scratch() / name).mkdir(exist_ok=True)
        return folder


def _scratch_for(path: Path, closing: ExitStack) -> Path:
    """Its name is the same at each run, so that what `uv` installed for a bundle serves the next run too."""
    if frontend().detaches:
        raise UsageError(f"{path}: its files last only as long as this command. Leave out --detach.")
    stem = Path(tempfile.gettempdir()).resolve() / f"ghostlab-{fingerprint(str(path.absolute()))[:12]}"
    folders = (Path(f"{stem}-{number}") for number in count())
    while True:
        with suppress(FileExistsError):
            (folder := next(folders)).mkdir(mode=0o700)
            break
    remover, quiet = [sys.executable, "-I", "-S", "-c", _REMOVER, str(folder)], subprocess.DEVNULL
    closing.enter_context(subprocess.Popen(remover, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, **APART))
    return folder


def was_unpacked(connection: Connection) -> bool:
    """Whether it names a folder of `_scratch_for`, which went with its run."""
    return any(re.search(r"ghostlab-[0-9a-f]{12}-\d+[/\\]bundle", word) for word in connection.argv)


def _download(url: str, path: Path) -> None:
    import httpx

    try:
        with (
            httpx.stream("GET", url, follow_redirects=True, timeout=_DOWNLOAD_SECONDS) as reply,
            path.open("wb") as file,
        ):
            if not reply.is_success:
                raise UsageError(f"{url} answers {reply.status_code}. Release it, or put it beside server.json.")
            for chunk in reply.iter_bytes():
                file.write(chunk)
                if file.tell() > MOST_BYTES:
                    raise UsageError(f"{url}: it is larger than {MOST_BYTES >> 20:,} MiB, the limit.")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise HarnessError(f"Cannot download {url}: {error}. Put the bundle beside server.json.") from None
