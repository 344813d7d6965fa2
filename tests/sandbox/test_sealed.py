"""A sealed sandbox reaches no socket or FIFO of the machine. Each one here is the test's own."""

import contextlib
import os
import secrets
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from kubernetes.aio.client import V1Pod

from ghostlab_formats.security.sandbox import Program, SandboxNeed, Staged
from ghostlab_sandbox_broker.backends.base import SandboxRequest
from ghostlab_sandbox_broker.backends.bubblewrap import backend, mounts
from ghostlab_sandbox_broker.backends.kubernetes import pods
from ghostlab_sandbox_broker.settings import BrokerSettings
from support.sandboxes import python

only_bubblewrap = pytest.mark.parametrize("place", ["bubblewrap"], indirect=True)

WRITE_TO_EACH = """
import contextlib, glob, os, socket, sys
for folder in [*sys.argv[1:], *glob.glob('/run/ghostlab/originals/*')]:
    with contextlib.suppress(OSError):
        os.chdir(folder)
        with contextlib.suppress(OSError):
            socket.socket(socket.AF_UNIX).connect('test.sock')
        os.write(os.open('test.fifo', os.O_WRONLY | os.O_NONBLOCK), b'x')
"""
TALK_TO_ITSELF = """
import os, socket
for address in ('own.sock', '/tmp/own.sock', '\\0own'):
    server = socket.socket(socket.AF_UNIX)
    server.bind(address), server.listen()
    client = socket.socket(socket.AF_UNIX)
    client.connect(address), client.send(b'heard')
    print(server.accept()[0].recv(5).decode())
"""


@pytest.fixture
def listen():
    """Listens on a socket and a FIFO in a folder, and returns a function that names those that were reached."""
    with contextlib.ExitStack() as stack:

        def listening(folder):
            server = stack.enter_context(socket.socket(socket.AF_UNIX))
            with contextlib.chdir(folder):  # A socket's whole path may be too long.
                server.bind("test.sock")
            os.mkfifo(folder / "test.fifo")
            for name in ("test.sock", "test.fifo"):
                (folder / name).chmod(0o666)
            server.listen()
            server.setblocking(False)
            stack.callback(os.close, fifo := os.open(folder / "test.fifo", os.O_RDONLY | os.O_NONBLOCK))

            def reached():
                names = ["fifo"] if os.read(fifo, 100) else []
                with contextlib.suppress(BlockingIOError):
                    server.accept()[0].close()
                    names.append("socket")
                return names

            return reached

        yield listening


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "project").mkdir()
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / ".venv"], check=True)
    return folder


@pytest.fixture
def without_overlays(monkeypatch, tmp_path):
    (restriction := tmp_path / "restriction").write_text("1")
    monkeypatch.setattr(backend, "_APPARMOR_RESTRICTION", restriction)


@pytest.fixture(params=["small", "large"])
def any_size(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(mounts, "COPIED_BY_CHOICE", mounts.Size(0, 0))
        monkeypatch.setattr(mounts, "COPIED_BY_NEED", mounts.Size(0, 0))


async def run_sealed(place, program, **config):
    async with place.lease(program, **config) as sandbox:
        done = await sandbox.run(program)
    assert done.exit_code == 0, done.stderr
    assert sandbox.record.is_sealed, sandbox.log
    return done.stdout


async def test_what_the_test_listens_on_is_reached_from_outside_a_sandbox(project, listen):
    reached = listen(project)
    subprocess.run([sys.executable, "-c", WRITE_TO_EACH.replace("/run/", "/absent/"), project], check=True)
    assert reached() == ["fifo", "socket"]


async def test_the_folders_that_a_program_names_lead_to_no_socket(place, project, listen, any_size):
    folders = [project, project / ".venv"]
    reached = list(map(listen, folders))
    await run_sealed(place, python(WRITE_TO_EACH, *folders))
    assert [each() for each in reached] == [[], []]


async def test_an_abstract_socket_is_out_of_reach(place):
    connect = "import socket, sys; print(socket.socket(socket.AF_UNIX).connect_ex('\\0' + sys.argv[1]) != 0)"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(f"\0{(name := secrets.token_hex())}")
        server.listen()
        assert await run_sealed(place, python(connect, name)) == "True\n"


async def test_a_programs_own_sockets_work(place):
    assert await run_sealed(place, python(TALK_TO_ITSELF)) == "heard\n" * 3


async def test_a_tunnel_or_an_allowed_host_breaks_the_seal(place):
    async with place.lease() as sandbox:
        with socket.create_server(("127.0.0.1", 0)) as server:
            await sandbox.forward(server.getsockname()[1])
    assert not sandbox.record.is_sealed
    async with place.lease(allowed_hosts=["lab.invalid"]) as sandbox:
        assert not sandbox.record.is_sealed


@only_bubblewrap
async def test_a_sandbox_with_the_network_or_with_no_isolation_is_not_sealed(place):
    for config in ({"network": "enabled"}, {"backend": "local"}):
        async with place.lease(**config) as sandbox:
            assert "no_host_sockets" not in sandbox.record.guarantees and not sandbox.record.is_sealed


@only_bubblewrap
async def test_a_programs_own_sockets_work_in_the_users_folder(place, project, any_size):
    assert await run_sealed(place, python(TALK_TO_ITSELF), staged=Staged(cwd=str(project))) == "heard\n" * 3


@only_bubblewrap
async def test_sockets_that_appear_later_are_out_of_reach_too(place, project, listen, any_size):
    program = python(WRITE_TO_EACH, project, project / ".venv", "/sandbox")
    async with place.lease(program, keep=True) as sandbox:
        kept = Path(sandbox.record.kept_at)
        reached = list(map(listen, [project, project / ".venv", kept]))
        assert (await sandbox.run(program)).exit_code == 0
    assert sandbox.record.is_sealed and [each() for each in reached] == [[], [], []]
    assert list(kept.parent.iterdir()) == [kept]
    shutil.rmtree(kept.parent)


@only_bubblewrap
async def test_a_package_among_others_leads_to_no_socket(place, tmp_path, listen, any_size):
    package = (packages := tmp_path / "node_modules") / "server"
    (package / "node_modules").mkdir(parents=True)
    (package / "package.json").write_text("{}")
    (package / "main.js").touch()
    folders = [packages, package, package / "node_modules"]
    reached = list(map(listen, folders))
    code = f"sys = __import__('sys'); sys.argv[1:] = {list(map(str, folders))}\n{WRITE_TO_EACH}"
    code += "print(*(os.access(folder, os.W_OK) for folder in sys.argv[1:3]))"
    assert await run_sealed(place, python(code, package / "main.js")) == "False True\n"
    assert [each() for each in reached] == [[], [], []]


@only_bubblewrap
async def test_no_socket_to_a_virtual_machines_host_can_be_made(place):
    async with place.lease() as sandbox:
        assert "PermissionError" in (await sandbox.run(python("import socket; socket.socket(socket.AF_VSOCK)"))).stderr


@only_bubblewrap
async def test_without_overlays_a_socket_in_sight_breaks_the_seal(without_overlays, place, project, listen, any_size):
    program = Program(argv=["true", str(project)])
    await run_sealed(place, program)
    listen(project / ".venv/lib")
    async with place.lease(program) as sandbox:
        assert not sandbox.record.is_sealed
    assert f"not sealed: {project}/.venv/lib/test." in sandbox.log


def test_what_a_cluster_adds_to_a_pod_is_noticed():
    def added(**more):
        spec = pods.manifest(SandboxRequest(SandboxNeed()), BrokerSettings())["spec"]
        spec |= {key: [*spec.get(key, []), *items] for key, items in more.items()}
        return pods.additions(V1Pod.from_dict({"spec": spec}))

    assert added() == added(volumes=[{"name": "certificates", "configMap": {"name": "roots"}}]) == []
    assert added(initContainers=[{"name": "once"}]) == []
    assert added(containers=[{"name": "mesh"}]) == ["the container mesh"]
    assert added(initContainers=[{"name": "mesh", "restartPolicy": "Always"}]) == ["the container mesh"]
    assert added(volumes=[{"name": "agent", "hostPath": {"path": "/agent"}}]) == ["the volume agent"]
