"""Before 0.7, as on Ubuntu 22.04, bwrap has no `--size`."""

import shutil

import pytest

from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_sandbox import examine
from ghostlab_sandbox_broker.backends.bubblewrap import backend
from support.sandboxes import sh

pytestmark = pytest.mark.parametrize("place", ["bubblewrap"], indirect=True)


async def test_sizes_are_given_only_to_a_bwrap_that_knows_them(place, monkeypatch):
    assert not backend._takes_sizes(shutil.which("true"))
    monkeypatch.setattr(backend, "_takes_sizes", lambda bwrap: False)
    async with place.lease() as sandbox:
        for writable in (None, []):
            done = await sandbox.run(sh("grep ' /dev/shm ' /proc/mounts | tail -n 1"), writable=writable)
            assert "tmpfs" in done.stdout and "size=" not in done.stdout
    record = await examine(place.work, SandboxConfig())
    assert record.is_sealed and "nested_confinement" in record.guarantees
