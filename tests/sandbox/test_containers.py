"""`docker run` targets and stock images, on a real Podman. `make test-containers` runs those that are marked."""

import json
import os
import random
import shlex
import signal
from pathlib import Path

import pytest

from ghostlab_discovery.reach.places import find_places
from ghostlab_formats.errors import HarnessError, UsageError
from ghostlab_formats.security.sandbox import Program, SandboxConfig, SandboxNeed, Staged
from ghostlab_mcp.probe import open_probe
from ghostlab_sandbox import Changes, lease
from ghostlab_sandbox_broker.backends.container import cleanup, runtime
from ghostlab_sandbox_broker.backends.container.engine import Engine
from ghostlab_wire.v1.discovery import Access, DiscoverRequest
from support.conversations import scenario, script, write
from support.programs import ROOT
from support.published import described, package, save, server_json
from support.sandboxes import eventually, lab_work
from support.stack import running_stack
from support.targets import PATIENT, stdio_target

KEY = "k3y9Zq7Lm2Xv8Rt4Wp"
slow = pytest.mark.containers


@pytest.fixture(autouse=True)
def project(podman, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli.env = podman.env
    for name, value in podman.env.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "my notes").mkdir()
    (tmp_path / "my notes/first.txt").write_text("mine")
    yield
    left = podman.containers()
    assert not left, podman("rm", "--all", "--force", "--time=0")
    assert "gl-" not in podman("volume", "ls", "--quiet")
    assert [path.read_text() for path in (tmp_path / "my notes").iterdir()] == ["mine"]


def leased(work, line, env=None, **config):
    program = Program(argv=shlex.split(line), env=env or {})
    config = SandboxConfig(staged=Staged(cwd=str(Path.cwd())), **config)
    return program, lease(work, SandboxNeed(config=config, programs=[program], is_server=True))


def results_in(folder):
    (path,) = folder.glob(".ghostlab/check/*/results.json")
    return json.loads(path.read_text())


async def echoes_sealed(work, line, **env):
    program, leasing = leased(work, line, env)
    async with leasing as sandbox:
        every_byte = random.Random(1).randbytes(500_000) + b"\x10\x11"  # The keys that detach from a container.
        await sandbox.put_files({"/bytes": every_byte})
        assert await sandbox.read_file("/bytes") == every_byte
        assert (await sandbox.run(program, stdin="hello")).stdout == "hello"
        assert sandbox.record.is_sealed


async def test_an_image_of_one_program_runs_sealed_on_a_copy_of_its_mounts(work, podman):
    mounts = "-v './my notes:/usr/share/notes' --mount 'type=bind,src=./my notes/first.txt,dst=/etc/one'"
    line = f"podman run -i -u 1234 -w /usr/share/notes {mounts} {podman.image('cat')} first.txt /etc/one -"
    program, leasing = leased(work, line)
    async with leasing as sandbox:
        assert sandbox.record.is_sealed and "nested_confinement" not in sandbox.record.guarantees
        assert (await sandbox.run(program, stdin="!")).stdout == "minemine!"
        before = await sandbox.snapshot()
        await sandbox.put_files({"/usr/share/notes/first.txt": "changed"})
        assert await sandbox.changes_since(before) == Changes([], ["/usr/share/notes/first.txt"], [])
        status = (await sandbox.run(Program(argv=["/cat", "/proc/self/status"]))).stdout
        await sandbox.put_files({"/usr/beside": "put"})
        assert "Uid:\t1234" in status and "CapEff:\t0000000000000000" in status


@pytest.mark.parametrize("flags", ["-u 0 --read-only", pytest.param("-u 1234", marks=slow)])
async def test_what_is_read_only_as_shipped_is_so_for_the_server_and_not_for_the_lab(work, podman, flags):
    mounts = "-v './my notes:/rw' -v './my notes:/rw/ro:ro' -v './my notes/first.txt:/rw/first.txt:ro'"
    async with leased(work, f"podman run -i {flags} {mounts} {podman.image('shell')} sh")[1] as sandbox:
        await sandbox.put_files({"/rw/ro/put": "put", "/beside": "beside"})
        await sandbox.duplicate("/beside", "/rw/ro/link", as_link=True)
        tried = "/rw/ro/new /rw/first.txt /rw/new /beside"
        script = f"cat /rw/ro/* /rw/first.txt; for at in {tried}; do true >$at && echo $at; done"
        done = await sandbox.run(Program(argv=["sh", "-c", script]))
        written = ["/rw/new", *([] if "--read-only" in flags else ["/beside"])]
        assert done.stdout == "minebesideputmine" + "".join(f"{path}\n" for path in written), done.stderr
        assert sandbox.record.is_sealed and done.stderr.count("Read-only file system") == 2


@slow
async def test_the_containers_of_a_script_go_with_the_lease(work, podman):
    script = f"cd . && podman run -i --network none {podman.image('cat')} /proc/version /dev/zero"
    program, leasing = leased(work, shlex.join(["sh", "-c", script]), backend="local")
    async with leasing as sandbox:
        assert (await (await sandbox.spawn(program)).readline()).startswith(b"Linux")
        assert len(podman.containers()) == 1


@slow
def test_a_config_with_podman_finds_a_fault_and_plays_the_api(cli, podman, tmp_path):
    (tmp_path / "notes.env").write_text("FORGETFUL=1\n")
    args = ["run", "-i", "--rm", "-e", "WEATHER_KEY", "--env-file", "notes.env", "-v", "./my notes:/data"]
    server = {"command": "podman", "args": [*args, podman.image("notes"), "/data"], "env": {"WEATHER_KEY": KEY}}
    stubs = write(tmp_path / "stubs.json", {"stubs": [{"url": "/now", "reply": {"json": {"sky": "clear"}}}]})
    config = write(tmp_path / "mcp.json", {"mcpServers": {"notes": server}})
    done = cli("check", "--target", config, "--upstream-stubs", stubs)
    assert done.returncode == 1 and "5 of 5 tools worked" in done.stdout, done.stdout + done.stderr
    results = results_in(tmp_path)
    faults = {
        each["in"] for row in results["results"] for each in row.get("findings", []) if each["severity"] == "error"
    }
    assert faults == {"tool:delete_note", *(f"tool:{verb}_note#name" for verb in ("add", "read", "delete"))}
    assert "https://api.weather.example/now" in json.dumps(results) and KEY not in json.dumps(results)


@pytest.mark.parametrize("backend", ["auto", pytest.param("local", marks=slow)])
async def test_a_live_container_goes_with_each_restart_and_with_the_lease(work, podman, backend):
    os.mkfifo("pipe")
    line = f"podman run -i --name taken --network none -v ./pipe:/pipe {podman.image('cat')} /proc/version /pipe"
    program, leasing = leased(work, line, backend=backend)
    async with leasing as sandbox:
        assert not sandbox.record.is_sealed and ("./pipe:/pipe" in sandbox.record.why_live) == (backend == "auto")
        for _ in range(2):
            process = await sandbox.spawn(program)
            assert (await process.readline()).startswith(b"Linux")
            await process.kill()
            assert len(podman.containers()) == 1


@slow
@pytest.mark.parametrize("flags", [[], ["--network=none", "--cap-add=KILL"]])
async def test_no_container_outlives_a_killed_ghostlab(cli, podman, flags):
    with cli.start("check", "--", "podman", "run", "-i", *flags, podman.image("python"), "sleep", "600") as check:
        await eventually(lambda: podman.containers("--filter=status=running"))
        check.send_signal(signal.SIGKILL)
    await eventually(lambda: not podman.containers())


@slow
def test_a_live_target_only_reads_and_the_user_is_told_why(cli, podman, tmp_path):
    done = cli("check", "--", "podman", "run", "-i", "--network=none", "-v", "kept:/data", podman.image("notes"))
    assert "`--volume kept:/data` is a named volume" in done.stdout and "Verdict: inconclusive" in done.stdout
    rows = {row["case"]: row["status"] for row in results_in(tmp_path)["results"]}
    assert (rows["smoke-call-list-notes"], rows["smoke-call-add-note"]) == ("pass", "skip")


def test_a_conversation_writes_to_a_copy_and_meets_the_stand_in(cli, podman, tmp_path):
    words = ["run", "-i", "-e", "WEATHER_KEY=dummy", "-v", "./my notes:/data", podman.image("notes"), "/data"]
    config = write(tmp_path / "mcp.json", {"mcpServers": {"notes": {"command": "podman", "args": words}}})
    calls = [("delete_note", {"name": "first"}), ("get_weather", {"city": "Oslo"})]
    agent = write(tmp_path / "agent.json", script(*({"tool": tool, "arguments": given} for tool, given in calls)))
    plot = scenario(max_turns=1, upstream=[{"url": "/now", "reply": {"json": {"sky": "clear"}}}])
    plot["expected_outcome"] = {"sent": [{"method": "GET", "url": "/now"}]}
    done = cli("run", "--target", config, "--scenario", write(tmp_path / "plot.json", plot), "--aut-runner", agent)
    assert done.returncode == 0 and "PASS" in (done.stdout + done.stderr).upper(), done.stdout + done.stderr
    written = "".join(path.read_text() for path in tmp_path.rglob("*.jsonl"))
    assert "deleted" in written and "clear" in written


@slow
@pytest.mark.parametrize("client", ["docker --host", "podman --url"])
async def test_an_engine_behind_a_socket_is_given_the_python_of_the_stock_image(work, podman, monkeypatch, client):
    """As on macOS and Windows, where nothing of the machine can run in a container."""
    monkeypatch.setattr(runtime, "is_like_this_machine", lambda architecture: False)
    monkeypatch.setenv("GHOSTLAB_SANDBOX_IMAGE", podman.image("python"))
    with podman.serving() as address:
        async with lab_work() as lab:
            await echoes_sealed(lab, f"{client} {address} run -i -v './my notes:/data' {podman.image('cat')}")


@slow
def test_a_job_runs_on_a_lab_that_allows_nothing_unconfined(cli, podman, tmp_path):
    words = ["run", "-i", "-e", "WEATHER_KEY", "-v", "./my notes:/data", podman.image("notes"), "/data"]
    config = write(tmp_path / "mcp.json", {"mcpServers": {"notes": {"command": "podman", "args": words}}})
    assert cli("init", "--target", config).returncode == 0
    with running_stack(tmp_path / "lab", env=podman.env) as stack:
        done = cli("discover", "--sample", "safe", env=stack.env | {"WEATHER_KEY": KEY})
        assert done.returncode == 0 and "5 tools" in done.stdout + done.stderr, done.stdout + done.stderr
        live = cli("check", "--", "podman", "run", "-i", "--privileged", podman.image("notes"), env=stack.env)
        assert live.returncode == 2 and "only sealed containers" in live.stderr


@slow
async def test_a_shared_lab_uses_its_own_engine_whatever_the_client_names(podman, monkeypatch):
    monkeypatch.setenv("GHOSTLAB_SANDBOX_BACKEND", "container")
    async with lab_work(shared=True, allow_local=False) as work:
        await echoes_sealed(work, f"/absent/docker run -i {podman.image('cat')}", CONTAINERS_CONF="/absent")


@slow
async def test_an_image_whose_init_must_come_first_is_live(work, podman):
    async with leased(work, f"podman run -i --entrypoint /init {podman.image('cat')}")[1] as sandbox:
        assert "first process" in sandbox.record.why_live and sandbox.record.guarantees == []


@slow
async def test_the_root_of_an_image_is_not_offered_to_tools(work, podman):
    async with leased(work, f"podman run -i {podman.image('cat')}")[1] as sandbox:
        places = await find_places([], sandbox.program_in_image.cwd, sandbox)
        assert (places.files, places.workspace) == ([], "/sandbox")
        assert {"/cat", "/dev/", "/proc/"}.intersection(await sandbox.list_files("/", 100)) == {"/cat"}


@slow
async def test_a_mount_that_the_engine_adds_breaks_the_seal(work, podman, tmp_path):
    settings = podman.settings_with(f'volumes = ["{tmp_path}/my notes:/added"]')
    _, leasing = leased(work, f"podman run -i {podman.image('cat')}", {"CONTAINERS_CONF": settings})
    async with leasing as sandbox:
        assert not sandbox.record.is_sealed and "my notes in every container" in sandbox.log


@slow
@pytest.mark.parametrize(
    ("words", "error", "message"),
    [
        ("--pull never localhost/absent", UsageError, "has no image localhost/absent"),
        ("--pull never --privileged localhost/absent", UsageError, "has no image localhost/absent"),
        ("-u nobody localhost/cat", HarnessError, "the image has no user nobody"),
    ],
)
async def test_what_the_engine_cannot_start_is_not_the_servers_fault(work, words, error, message):
    with pytest.raises(error, match=message):
        async with leased(work, f"podman run -i {words}")[1]:
            pass


@slow
async def test_a_kept_container_stays_until_it_expires(work, podman, monkeypatch):
    async with leased(work, "true", backend="container", image=podman.image("cat"), keep=True)[1] as sandbox:
        assert sandbox.record.kept_at == f"podman container {sandbox.record.name}"
    assert await cleanup.sweep(engine := Engine.named(["podman"], {})) == []
    monkeypatch.setattr("time.time", lambda: 2**40)
    assert await cleanup.sweep(engine) == [sandbox.record.name]


@pytest.fixture
async def stock_lab(podman, monkeypatch):
    monkeypatch.setenv("GHOSTLAB_SANDBOX_IMAGE", podman.image("python"))
    monkeypatch.setenv("GHOSTLAB_SANDBOX_NODE_IMAGE", podman.image("node"))
    async with lab_work() as work:
        yield work


@slow
@pytest.mark.parametrize(
    "command",
    [
        "/usr/bin/python3 plain.py",
        "node main.js",
        "npx -y file://NPM",
        "uvx INDEX greeter@1",
        "uv --directory app run INDEX greeter",
        "python inline.py",
    ],
)
async def test_usual_commands_run_in_a_stock_image(stock_lab, index, npm_package, command):
    for name, text in {
        "plain.py": "import sys; open('my notes/first.txt', 'r+').write('x'); print(*sys.argv[1:])",
        "main.js": "require('greeter')",
        "node_modules/greeter/index.js": "console.log(process.argv.slice(2).join(' '))",
        "inline.py": '# /// script\n# dependencies = ["greeter"]\n# ///\nimport greeter\ngreeter.main()',
        "uv.toml": 'no-index = true\nfind-links = ["wheels"]',
        "app/pyproject.toml": '[project]\nname = "app"\nversion = "1"\ndependencies = ["greeter"]',
    }.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    line = f"{command.replace('INDEX', index).replace('NPM', str(npm_package))} --quiet hello"
    program, leasing = leased(stock_lab, line, backend="container")
    async with leasing as sandbox:
        done = await sandbox.run(program)
        assert (done.stdout, sandbox.record.is_sealed) == ("--quiet hello\n", True), done.stderr


@slow
async def test_packages_are_installed_for_a_program_that_starts_inside_the_sandbox(stock_lab, index):
    line = f"uv run --no-project {index} --with greeter greeter hello"
    program, leasing = leased(stock_lab, line, backend="container", workdir="/sandbox/output")
    async with leasing as sandbox:
        assert (await sandbox.run(program)).stdout == "hello\n"


@slow
async def test_what_a_stock_image_lacks_is_not_the_servers_fault(stock_lab):
    config = SandboxConfig(backend="container")
    async with open_probe(stock_lab, stdio_target(["/absent/python", "-c", "import absent"]), config) as probe:
        with pytest.raises(HarnessError, match="something that the image localhost/python lacks"):
            await probe.start()


NEEDS_GIT = """
import { execFileSync, spawn } from "node:child_process";
tools.throws = [reads, [], () => execFileSync("git", ["log"]).toString()];
tools.dies = [reads, [], () => new Promise((done) => spawn("git", ["log"]).on("exit", done))];
"""


@slow
def test_a_tool_that_needs_what_a_stock_image_lacks_is_not_tested(cli, podman, tmp_path):
    (tmp_path / "server.mjs").write_text((ROOT / "tests/servers/notes.mjs").read_text() + NEEDS_GIT)
    env = {"GHOSTLAB_SANDBOX_NODE_IMAGE": podman.image("node")}
    done = cli("check", "--sandbox", "container", "--", "node", "server.mjs", "/tmp/notes", env=env)
    rows = {row["case"]: row for row in results_in(tmp_path)["results"]}
    for tool in ("throws", "dies"):
        row = rows[f"smoke-call-{tool}"]
        assert row.get("skip_reason") == "unavailable" and "localhost/node lacks" in json.dumps(row), done.stdout
    assert not [each for row in rows.values() for each in row.get("findings", []) if "ENOENT" in json.dumps(each)]


@slow
async def test_the_label_of_a_listed_image_is_read(work, podman, tmp_path, monkeypatch):
    monkeypatch.setenv("GHOSTLAB_SANDBOX_ENGINE", "podman")
    target = described(
        save(tmp_path, server_json(package("oci", podman.image("notes"), version=None), name="a.b/other"))
    )
    access = Access(target=target, sandbox=SandboxConfig(staged=Staged(cwd=str(tmp_path))), timeout=PATIENT)
    contract = (await work.call(DiscoverRequest(access=access), key="a")).contract
    assert ([each.kind for each in contract.findings].count("ownership_not_shown"), contract.notes) == (1, [])


async def test_a_program_for_another_system_names_the_way_on(work, podman):
    async with leased(work, f"podman run -i {podman.image('cat')}")[1] as sandbox:
        await sandbox.put_files({"/for-macos": b"\xcf\xfa\xed\xfe"}, executable=True)
        with pytest.raises(UsageError, match=r"no program for a Linux container.*--sandbox local"):
            await sandbox.run(Program(argv=["/for-macos"]))
