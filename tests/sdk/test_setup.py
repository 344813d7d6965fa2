import asyncio
import json
import os
import signal
import socket
import sys
from pathlib import Path

import pytest

from ghostlab._internal.jobs.setup import prepared
from ghostlab_formats.errors import HarnessError
from ghostlab_formats.jobs.setup import Setup, reset_action
from ghostlab_formats.security.secrets import Secrets
from support.ports import free_port
from support.targets import PATIENT

TEARDOWN = [{"id": "bye", "command": "touch torn-down"}]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def bring_up(secrets=None, url="", **setup):
    return prepared(Setup.model_validate(setup), Path("out"), secrets or Secrets(), url)


def record():
    return json.loads(Path("out/setup.json").read_text())


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().rpartition(")")[2].split()[0] != "Z"


async def test_a_background_server_is_awaited_by_each_kind_of_probe_and_then_stopped():
    port = free_port()
    serve = [sys.executable, "-m", "http.server", "--bind", "127.0.0.1", str(port)]
    probes = [
        {"type": "tcp", "port": port, "interval_seconds": 0.05},
        {"type": "http", "url": f"http://127.0.0.1:{port}/two%20words"},
        {"type": "command", "command": "test -f 'two words'"},
    ]
    commands = [{"command": "touch 'two words'"}, {"id": "web", "command": serve, "background": True}]

    async with bring_up(commands=commands, health=probes, teardown=TEARDOWN) as session:
        pid = session.record.commands[1].pid
        assert is_running(pid)

    assert not is_running(pid)
    assert [probe["ok"] for probe in record()["health"]] == [True] * 3
    assert record()["teardown"] == [{"id": "bye", "ok": True, "exit_code": 0}]
    assert "GET /two%20words" in Path("out/setup.log").read_text()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ({"command": "sh -c 'echo no database >&2; exit 3'"}, "exited with code 3: no database"),
        ({"command": "no-such-program"}, "cannot start it: No such file or directory: no-such-program"),
        ({"command": "sleep 60", "timeout_seconds": 0.1}, "did not end within 0.1 s"),
    ],
)
async def test_a_failed_command_stops_the_setup_and_teardown_still_runs(command, cause):
    with pytest.raises(HarnessError, match=cause):
        async with bring_up(commands=[command, {"command": "touch later"}], teardown=TEARDOWN):
            pass

    assert [entry["ok"] for entry in record()["commands"]] == [False]
    assert Path("torn-down").exists() and not Path("later").exists()


async def test_a_server_that_dies_ends_the_wait_with_its_last_words():
    server = {"id": "api", "command": "sh -c 'echo port in use; exit 1'", "background": True}
    probe = {"type": "command", "command": "false", "timeout_seconds": 200, "interval_seconds": 0.05}

    with pytest.raises(HarnessError, match="background command 'api' exited with code 1: port in use"):
        async with bring_up(commands=[server], health=[probe]):
            pass


async def test_a_probe_that_never_passes_times_out():
    with pytest.raises(HarnessError, match=r"not healthy after 0\.2 s"):
        async with bring_up(health=[{"type": "command", "command": "false", "timeout_seconds": 0.2}]):
            pass


async def test_cancellation_tears_down():
    entered = asyncio.Event()

    async def run():
        async with bring_up(commands=[{"command": "sleep 60", "background": True}], teardown=TEARDOWN):
            entered.set()
            await asyncio.Future()

    task = asyncio.create_task(run())
    await entered.wait()
    task.cancel()
    await asyncio.wait([task])

    assert Path("torn-down").exists()
    assert not is_running(record()["commands"][0]["pid"])


CLIENT = """
import asyncio, json, pathlib, sys
from ghostlab._internal.jobs.setup import prepared
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.jobs.setup import Setup

async def main():
    async with prepared(Setup.model_validate(json.loads(sys.argv[1])), pathlib.Path("out"), Secrets()):
        print("up", flush=True)
        await asyncio.Future()

asyncio.run(main())
"""


@pytest.mark.parametrize("prelude", ["", "trap '' TERM;"])
async def test_a_background_command_and_its_children_end_when_the_client_is_killed(prelude):
    os.mkfifo("held")
    held = asyncio.StreamReader()
    server = {"command": ["sh", "-c", f"{prelude} exec 3>held; sleep 600 & touch ready; wait"], "background": True}
    setup = {
        "commands": [server],
        "health": [{"type": "command", "command": "test -f ready", "interval_seconds": 0.05}],
    }
    with os.fdopen(os.open("held", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        async with asyncio.timeout(PATIENT):
            client = await asyncio.create_subprocess_exec(sys.executable, "-c", CLIENT, json.dumps(setup), stdout=-1)
            assert await client.stdout.readline() == b"up\n"
            await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(held), pipe)
            client.kill()
            await client.wait()
            # The pipe ends only when each process that holds it has.
            assert await held.read() == b""


@pytest.fixture
def taken():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


@pytest.mark.parametrize("has_probe", [True, False])
async def test_a_server_that_is_already_there_is_not_tested_in_place_of_the_new_one(taken, has_probe):
    server = {"id": "api", "command": "touch started", "background": True}
    health = [{"type": "tcp", "port": taken}] if has_probe else []

    with pytest.raises(HarnessError, match=f"{taken} answers before the setup command 'api' has started"):
        async with bring_up(url=f"http://localhost:{taken}/mcp", commands=[server], health=health):
            pass

    assert not Path("started").exists()


async def test_a_database_that_is_already_there_is_no_stand_in(taken):
    server = {"command": "sleep 60", "background": True}
    url, health = f"http://127.0.0.1:{free_port()}/mcp", [{"type": "tcp", "port": taken}]

    async with bring_up(url=url, commands=[server], health=health) as session:
        # Its crash is then the target's failure, for the cases to find.
        os.kill(pid := session.record.commands[0].pid, signal.SIGKILL)
        await session._background[0].process.wait()

    assert record()["commands"] == [{"id": "sleep 60", "background": True, "ok": True, "pid": pid}]


async def test_a_server_that_dies_while_an_older_one_answers_ends_the_run(taken):
    # The second probe passes once the first command is gone.
    commands = [{"id": "api", "command": "sh -c 'echo $$ >pid; echo SyntaxError; exit 1'", "background": True}]
    gone = {"type": "command", "command": "sh -c 'test -s pid && ! kill -0 $(cat pid)'", "interval_seconds": 0.05}

    with pytest.raises(HarnessError, match="'api' exited with code 1: SyntaxError"):
        async with bring_up(commands=commands, health=[{"type": "tcp", "port": taken}, gone]):
            pass


async def test_reset_commands_are_actions_that_raise_when_they_fail():
    hooks = [{"type": "tool", "name": "wipe"}, {"command": "touch was-reset"}, {"command": "false"}]

    async with bring_up(reset=hooks) as session:
        actions = session.actions()
        await actions[reset_action(1)]()
        with pytest.raises(HarnessError, match="exited with code 1"):
            await actions[reset_action(2)]()

    assert reset_action(0) not in actions and Path("was-reset").exists()


async def test_a_secret_that_a_command_prints_is_not_logged():
    command = {"command": "printenv DB", "env": {"DB": "${DB_PASSWORD}"}}

    async with bring_up(Secrets({"DB_PASSWORD": "hunter2-hunter2"}), commands=[command]):
        pass

    assert Path("out/setup.log").read_text().endswith("output:\n${DB_PASSWORD}\n")
