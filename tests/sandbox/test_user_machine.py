"""Programs of the user's own machine, under bubblewrap and local."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ghostlab._internal.inputs.uploads import stage_sandbox
from ghostlab_formats.errors import HarnessError, UsageError
from ghostlab_formats.security.sandbox import Program, SandboxConfig, SandboxNeed
from ghostlab_formats.security.secrets import Secrets
from ghostlab_sandbox import lease
from ghostlab_sandbox_broker.backends.bubblewrap import mounts
from support.programs import TIME_SERVER, npm_bin
from support.sandboxes import Sleeper, python, sh

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


@pytest.fixture
def project(tmp_path, monkeypatch):
    (folder := tmp_path / "my project, v1:2").mkdir(mode=0o700)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("GHOSTLAB_SANDBOX_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    return folder


@pytest.fixture
def sandbox_for(work, project):
    async def leased(*programs, **fields):
        config = await stage_sandbox(SandboxConfig(**fields), project, work.put_blob, Secrets())
        return lease(work, SandboxNeed(config=config, programs=list(programs)))

    return leased


@pytest.fixture
def output_of(sandbox_for):
    async def run(program, **fields):
        async with await sandbox_for(program, **fields) as sandbox:
            done = await sandbox.run(program, timeout=200)
        assert done.exit_code == 0, done.stderr
        return done.stdout

    return run


async def ask(server, method, params):
    await server.write(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n")
    while "id" not in (answer := json.loads(await server.readline() or pytest.fail(server.stderr_tail))):
        pass
    return answer["result"]


@pytest.mark.parametrize("backend", ["auto", "local"])
async def test_a_server_in_a_virtual_environment_answers(sandbox_for, backend):
    program = Program(argv=[TIME_SERVER])
    async with await sandbox_for(program, backend=backend) as sandbox:
        assert (await ask(await sandbox.spawn(program), "initialize", HELLO))["serverInfo"]["name"] == "mcp-time"
    assert ("private_files" in sandbox.record.guarantees) == (backend == "auto")


async def test_a_server_that_saves_beside_its_code_changes_only_its_copy(sandbox_for):
    program = Program(argv=[npm_bin("mcp-server-memory")])
    entities = [{"name": "Ada", "entityType": "person", "observations": []}]
    async with await sandbox_for(program) as sandbox:
        before, server = await sandbox.snapshot(), await sandbox.spawn(program)
        await ask(server, "initialize", HELLO)
        await ask(server, "tools/call", {"name": "create_entities", "arguments": {"entities": entities}})
        (saved,) = (await sandbox.changes_since(before)).created
    assert "server-memory" in saved and not Path(saved).exists()


@pytest.mark.parametrize("is_large", [False, True])
async def test_the_working_folder_is_writable_and_the_users_copy_stays(sandbox_for, project, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(mounts, "COPIED_BY_CHOICE", mounts.Size(0, 0))
    for name in ("edited", "removed"):
        (project / name).write_text("old ")
        (project / name).chmod(0o600)
    program = sh("echo new >>edited; cat edited; rm removed; touch made; id -u")
    async with await sandbox_for(program) as sandbox:
        before = await sandbox.snapshot()
        (project / "written-by-the-user").touch()
        assert not await sandbox.changes_since(before)
        *text, user = (await sandbox.run(program)).stdout.split()
        changes = await sandbox.changes_since(before)
    assert text == ["old", "new"] and user != "0"
    assert changes.created == [f"{project}/made"]
    assert (changes.modified, changes.deleted) == ([f"{project}/edited"], [f"{project}/removed"])
    assert {path.name: path.read_text() for path in project.glob("*ed")} == {"edited": "old ", "removed": "old "}


async def test_only_the_named_paths_are_seen(output_of, tmp_path):
    for name in ("plain", "option", "url", "variable", "unnamed"):
        (tmp_path / name).write_text(name)
    (tmp_path / "link").symlink_to("plain")
    named = [tmp_path / "link", f"--file={tmp_path}/option", f"sqlite:///{tmp_path}/url", "x" * 5000]
    listing = "import os; print(*sorted(os.listdir('..')), sep='|')"
    seen = await output_of(python(listing, *named, env={"DATA": f"{tmp_path}/variable"}))
    assert seen == "link|my project, v1:2|option|plain|url|variable\n"


async def test_the_home_folder_is_never_shown_whole(output_of, project, monkeypatch):
    monkeypatch.setenv("HOME", str(project))
    (project / "server.sh").write_text("ls -A")
    (project / ".netrc").write_text("private")
    assert await output_of(Program(argv=["sh", "server.sh"])) == "server.sh\n"


async def test_a_package_finds_its_own_dependencies_and_its_neighbours(output_of, tmp_path):
    files = {
        "server/package.json": "{}",
        "server/bin/main.js": "#!/usr/bin/env node\nconsole.log(require('own'), require('neighbour'))",
        "server/node_modules/own/index.js": "module.exports = 'own'",
        "neighbour/index.js": "module.exports = 'neighbour'",
    }
    for name, text in files.items():
        (path := tmp_path / "node_modules" / name).parent.mkdir(parents=True)
        path.write_text(text)
        path.chmod(0o755)
    assert await output_of(Program(argv=[f"{tmp_path}/node_modules/server/bin/main.js"])) == "own neighbour\n"


async def test_an_editable_installation_is_followed(output_of, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    (tmp_path / "src").mkdir()
    (tmp_path / "src/greeter.py").write_text("print('hello')")
    (next(tmp_path.glob("venv/lib/*/site-packages")) / "greeter.pth").write_text(f"{tmp_path}/src\n")
    assert await output_of(Program(argv=[f"{tmp_path}/venv/bin/python", "-m", "greeter"])) == "hello\n"


async def test_npx_installs_first_and_then_runs_with_no_network(output_of, npm_package):
    argv = ["npx", "-y", f"file://{npm_package}", "--quiet", "--", "hello"]
    assert await output_of(Program(argv=argv)) == "--quiet -- hello\n"


@pytest.mark.parametrize(
    "command",
    [
        "uvx INDEX greeter@1",
        "uv run INDEX --with greeter -m greeter",
        "uv run INDEX inline.py",
        "uv --directory app run INDEX greeter",
    ],
)
async def test_uv_installs_first_and_then_runs_with_no_network(output_of, project, index, command):
    (project / "inline.py").write_text(
        '# /// script\n# dependencies = ["greeter"]\n# ///\nimport greeter\ngreeter.main()'
    )
    (project / "app").mkdir()
    (project / "app/pyproject.toml").write_text('[project]\nname = "app"\nversion = "1"\ndependencies = ["greeter"]')
    argv = [*command.replace("INDEX", index).split(), "--quiet", "hello"]
    assert await output_of(Program(argv=argv)) == "--quiet hello\n"
    assert [path.name for path in (project / "app").iterdir()] == ["pyproject.toml"]


async def test_a_command_that_cannot_be_prepared_is_the_users_to_correct(output_of, index):
    for words, message in [(f"{index} greeter@2", "no such package or version"), ("--novel greeter", "--novel")]:
        with pytest.raises(UsageError, match=message):
            await output_of(Program(argv=["uvx", *words.split()]))


@pytest.mark.parametrize("backend", ["auto", "local"])
async def test_uploads_and_allowed_variables_arrive(output_of, project, monkeypatch, backend):
    for name, value in {"ALLOWED": "1", "GHOSTLAB_COLOUR": "2", "GHOSTLAB_TOKEN": "3", "OTHER": "4"}.items():
        monkeypatch.setenv(name, value)
    subprocess.run(["git", "init", "--quiet", "data"], check=True)
    for name, text in {".gitignore": "ignored", "ignored": "", "wanted": ""}.items():
        (project / "data" / name).write_text(text)
    fields = {"uploads": [{"source": "data"}], "respect_git_ignore": True, "env_allowlist": ["ALLOWED"]}
    program = sh("echo $ALLOWED$GHOSTLAB_COLOUR$GHOSTLAB_TOKEN$OTHER; ls workspace/data")
    assert await output_of(program, backend=backend, **fields) == "12\nwanted\n"
    with pytest.raises(UsageError, match="absent does not exist"):
        await output_of(program, uploads=[{"source": "absent"}])


@pytest.mark.parametrize("backend", ["auto", "local"])
async def test_a_kept_sandbox_leaves_its_files_and_no_process(sandbox_for, backend):
    sleeper = Sleeper()
    async with await sandbox_for(backend=backend, keep=True) as sandbox:
        await sandbox.run(sh(f"echo kept >file; {sleeper.command}"))
        assert sleeper.is_alive
    assert Path(sandbox.record.kept_at, "file").read_text() == "kept\n"
    assert not sleeper.is_alive
    shutil.rmtree(sandbox.record.kept_at)


async def test_only_allowed_hosts_pass_the_proxy(output_of):
    ask_proxy = """
import os, socket, sys
for destination in sys.argv[1:]:
    proxy = socket.create_connection(('127.0.0.1', int(os.environ['HTTPS_PROXY'].rpartition(':')[2])))
    proxy.sendall(f'CONNECT {destination} HTTP/1.1\\r\\n\\r\\n'.replace('NUL', chr(0)).encode())
    print(proxy.recv(12).split()[1].decode())
"""
    async with await asyncio.start_server(lambda reader, writer: writer.close(), "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        program = python(ask_proxy, f"127.0.0.1:{port}", f"localhost:{port}", f"localhostNUL%.lab.invalid:{port}")
        allowed = [f"127.0.0.1:{port}", f"*.lab.invalid:{port}"]
        assert await output_of(program, allowed_hosts=allowed) == "200\n403\n403\n"


async def test_answers_among_the_systems_programs_are_refused_and_not_shown(work, project):
    config = await stage_sandbox(SandboxConfig(backend="bubblewrap"), project, work.put_blob, Secrets())
    config.staged.hidden = ["/usr/share"]
    with pytest.raises(HarnessError, match="`private_files` for /usr/share"):
        async with lease(work, SandboxNeed(config=config)):
            pass
