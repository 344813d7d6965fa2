"""What every isolating backend must do."""

import asyncio
import io
import random

import pytest

from ghostlab_formats.errors import UsageError
from ghostlab_formats.security.sandbox import Program, SandboxConfig
from ghostlab_sandbox import Changes, ProgramNotStartedError, TooLargeError, examine
from ghostlab_sandbox.archives import pack_tree
from support.sandboxes import Sleeper, python, sh

EVERY_BYTE = bytes(range(256))


async def test_auto_is_this_backend_and_its_guarantees_are_recorded(place):
    record = await examine(place.work, SandboxConfig(backend="auto"))
    assert record.backend == place.backend
    assert {"private_files", "no_network", "no_process_left", "nested_confinement"} <= set(record.guarantees)


async def test_stdio_is_live_in_both_directions(place):
    async with place.lease() as sandbox:
        cat = await sandbox.spawn(Program(argv=["cat"]))
        for line in (b"first\n", "zwölf\n".encode(), b"x" * 3_000_000 + b"\n"):
            _, answer = await asyncio.gather(cat.write(line), cat.readline())
            assert answer == line
        assert await cat.stop() == 0
        assert await cat.read() == b""


async def test_a_program_that_is_not_read_holds_up_no_other(place):
    async with place.lease() as sandbox:
        flood = await sandbox.spawn(Program(argv=["yes"]))
        assert await flood.readline() == b"y\n"
        assert (await sandbox.run(sh("echo heard"))).stdout == "heard\n"


async def test_a_tree_comes_back_as_it_went_in(place, tmp_path):
    source, copy = tmp_path / "source", tmp_path / "copy"
    (source / "deep/empty").mkdir(parents=True)
    (source / "deep/naïve name.bin").write_bytes(content := EVERY_BYTE + random.Random(1).randbytes(3_000_000))
    (source / "run").write_text("#!/bin/sh\necho ran")
    (source / "run").chmod(0o755)
    (source / "link").symlink_to("run")
    pack_tree(source, "tree", packed := io.BytesIO())
    async with place.lease() as sandbox:
        await sandbox.put_archive(packed.getvalue(), "/sandbox")
        assert (await sandbox.run(sh("tree/link && ln -s /etc/passwd tree/outside"))).stdout == "ran\n"
        await sandbox.get_tree("tree", copy)
        with pytest.raises(TooLargeError):
            await sandbox.read_file("tree/deep/naïve name.bin", limit=1000)
        with pytest.raises(FileNotFoundError):
            await sandbox.read_file("tree/absent")
    assert {path.relative_to(copy) for path in copy.rglob("*")} == {p.relative_to(source) for p in source.rglob("*")}
    assert (copy / "deep/naïve name.bin").read_bytes() == content
    assert (copy / "link").is_symlink() and (copy / "run").stat().st_mode & 0o100


async def test_exit_codes_and_programs_that_cannot_start(place):
    async with place.lease() as sandbox:
        done = await sandbox.run(sh('cat; echo "$WORD" >&2; exit 7', env={"WORD": "$oops"}), stdin="said")
        assert (done.exit_code, done.stdout, done.stderr, done.timed_out) == (7, "said", "$oops\n", False)
        assert (await sandbox.run(sh("kill -TERM $$"))).exit_code == 143
        with pytest.raises(ProgramNotStartedError, match="absent-program: no such program"):
            await sandbox.run(Program(argv=["absent-program"]))
        with pytest.raises(ProgramNotStartedError, match="No shell splits a command"):
            await sandbox.run(Program(argv=["python3 src/server.py"]))
        with pytest.raises(ProgramNotStartedError, match="working directory /sandbox/absent"):
            await sandbox.run(sh("true", cwd="absent"))


async def test_a_time_out_ends_the_whole_process_group(place):
    async with place.lease() as sandbox:
        done = await sandbox.run(sh("sleep 600 & echo $! >child; wait"), timeout=2)
        assert (done.timed_out, done.exit_code) == (True, 137)
        assert (await sandbox.run(sh("while kill -0 $(cat child); do sleep 0.05; done"))).exit_code == 0


async def test_output_is_capped(place):
    async with place.lease() as sandbox:
        flood = await sandbox.run(Program(argv=["yes"]), max_output=1000)
        assert (flood.truncated, flood.stdout) == (True, "y\n" * 500)
        noisy = await sandbox.run(sh("head -c 5000000 /dev/zero >&2; echo last >&2"), max_output=1000)
        assert (noisy.exit_code, len(noisy.stderr), noisy.stderr[-5:]) == (0, 1000, "last\n")


async def test_stdout_never_overtakes_what_was_logged_before_it(place):
    logs_then_answers = "while read n; do printf 'in ' >&2; printf 'pieces ' >&2; printf $n >&2; echo $n; done"
    async with place.lease() as sandbox:
        process = await sandbox.spawn(sh(logs_then_answers), stderr_limit=100)
        for number in range(50):
            before = process.stderr_received
            await process.write(b"%d\n" % number)
            await process.readline()
            assert process.stderr_since(before) == f"in pieces {number}"


async def test_memory_is_limited(place):
    async with place.lease(memory="128Mi") as sandbox:
        fill = "import sys; b'x' * (int(sys.argv[1]) << 20)"
        assert (await sandbox.run(python(fill, 20))).exit_code == 0
        assert (await sandbox.run(python(fill, 300))).exit_code in (1, 137)
        assert {"memory_limit", "memory_limit_per_process"} & set(sandbox.record.guarantees)


async def test_cpu_is_limited(place):
    if place.gateway:
        pytest.skip("the stand-in has no cgroups: test_openshell.py covers the request and the refusal")
    spin = """
import contextlib, os, time
with contextlib.suppress(OSError):
    os.sched_setaffinity(0, range(os.cpu_count()))
started = time.monotonic()
for _ in range(2):
    if os.fork() == 0:
        while time.process_time() < 0.6: pass
        os._exit(0)
os.wait(), os.wait()
print(1.2 / (time.monotonic() - started))
"""
    async with place.lease(cpu=1) as sandbox:
        assert float((await sandbox.run(python(spin))).stdout) < 1.25
        assert "cpu_limit" in sandbox.record.guarantees


async def test_processes_are_limited_or_the_limit_is_refused(place):
    forks = """
import contextlib, os, signal
count = 0
with contextlib.suppress(BlockingIOError):
    while count < 30:
        if os.fork() == 0:
            signal.pause()
        count += 1
print(count)
"""
    if place.backend == "openshell":
        with pytest.raises(UsageError, match="cannot guarantee `process_limit`"):
            async with place.lease(processes=8):
                pass
        return
    async with place.lease(processes=8) as sandbox:
        assert 5 <= int((await sandbox.run(python(forks))).stdout) <= 8


async def test_there_is_no_network_but_the_tunnels(place):
    def greet(reader, writer):
        writer.write(b"hello")
        writer.close()

    fetch = "import socket, sys; print(socket.create_connection(('127.0.0.1', int(sys.argv[1]))).recv(5).decode())"
    ways_out = """
import socket
socket.socket(type=socket.SOCK_DGRAM)
print(*[name for _, name in socket.if_nameindex() if name != 'lo'], end='')
"""
    async with await asyncio.start_server(greet, "127.0.0.1", 0) as server, place.lease() as sandbox:
        port = server.sockets[0].getsockname()[1]
        assert (await sandbox.run(python(fetch, await sandbox.forward(port)))).stdout == "hello\n"
        direct = await sandbox.run(python(fetch, port))
        assert "ConnectionRefusedError" in direct.stderr or "PermissionError" in direct.stderr
        if place.backend == "kubernetes":
            assert "PermissionError" in (await sandbox.run(python(ways_out))).stderr
            assert "no_network_but_tunnel_ports" in sandbox.record.guarantees
        elif place.gateway or place.backend in ("bubblewrap", "container"):
            done = await sandbox.run(python(ways_out))
            assert (done.exit_code, done.stdout) == (0, "")


async def test_the_brokers_files_and_variables_stay_outside(place, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-key-of-the-broker")
    (private := tmp_path / "private.txt").write_text("private")
    async with place.lease() as sandbox:
        done = await sandbox.run(sh('env; cat /proc/*/environ; cat "$1"', private))
    assert "PATH=" in done.stdout and "dummy-key" not in done.stdout
    assert "private.txt: No such file" in done.stderr


async def test_changes_to_files_are_noticed(place):
    async with place.lease() as sandbox:
        await sandbox.put_files({"same": "1", "edited": "1", "removed": "1"})
        before = await sandbox.snapshot()
        await sandbox.run(sh("printf 2 >edited; rm removed; touch new; mkdir __pycache__"))
        assert await sandbox.changes_since(before) == Changes(
            ["/sandbox/new"], ["/sandbox/edited"], ["/sandbox/removed"]
        )


async def test_nothing_is_left_behind_and_the_log_is_kept(place):
    sleeper = Sleeper()
    async with place.lease() as sandbox:
        assert (await sandbox.run(sh(f"touch mine; {sleeper.command}"))).stdout == "asleep\n"
    assert not sleeper.is_alive
    assert place.remaining() == []
    assert "started sh" in sandbox.log and f"{sandbox.record.name} ended" in sandbox.log
    async with place.lease() as fresh:
        assert (await fresh.run(sh("ls"))).stdout == ""
