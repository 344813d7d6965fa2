"""How a `docker run` command is read, and which backend gets it. No container starts here."""

import io
import os
import shlex
import socket
import tarfile
from pathlib import Path, PureWindowsPath

import pytest

from ghostlab_formats.errors import HarnessError, UsageError
from ghostlab_formats.parsing.reader import InputWarning
from ghostlab_formats.security.sandbox import Program, SandboxConfig, SandboxNeed, Staged
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.targets.docker_command import DockerCommand
from ghostlab_formats.targets.expansion import expand_target
from ghostlab_sandbox import lease
from ghostlab_sandbox.archives import pack_files
from ghostlab_sandbox_broker.backends import choice
from ghostlab_sandbox_broker.backends.container import docker_run, plan, stock
from ghostlab_sandbox_broker.backends.container.engine import Engine
from ghostlab_sandbox_broker.backends.container.typed_commands import labelled
from ghostlab_sandbox_broker.backends.user_machine import UserMachine
from ghostlab_sandbox_broker.settings import BrokerSettings
from support.sandboxes import lab_work
from support.targets import stdio_target

IMAGE = {"Config": {"Entrypoint": ["serve"], "Cmd": ["--usual"], "WorkingDir": "/app", "User": "node"}}


def read(line):
    return DockerCommand.read(shlex.split(line))


def planned(line, cwd="/", home=None, **env):
    machine = UserMachine.of(SandboxConfig(staged=Staged(home=home or f"{cwd}/home")))
    return docker_run.plan_for(read(line), Program(argv=["docker"], env=env, cwd=str(cwd)), IMAGE, machine, [])


@pytest.mark.parametrize(
    "line",
    [
        "docker run -i --rm --init --name app -e A -eB=1 --env=C=2 -w /app -u 1000:1000 app --privileged",
        "/usr/bin/podman container run -ie A --network none --net=none --userns=keep-id --pull always app",
        "docker --context remote run -i --cap-drop ALL --read-only --security-opt no-new-privileges -m 1g app",
        "docker run -i -v ./data:/data:ro,z -v /cache --mount type=bind,src=.,dst=/p,ro --tmpfs /tmp:size=1m app",
        r"'C:\Docker\docker.exe' run -i -v 'C:\Users\ann\notes:/notes' --mount type=tmpfs,dst=/t,tmpfs-size=1m -- app",
    ],
)
def test_what_stays_in_the_container_is_sealed(line, tmp_path):
    assert (docker_run.why_live(read(line), str(tmp_path)), read(line).image) == ("", "app")


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("-v notes:/data", "`--volume notes:/data` is a named volume"),
        ("--mount source=notes,target=/data", "is a named volume"),
        ("--mount type=volume,dst=/data,volume-opt=device=/etc", "an option that the lab does not know"),
        ("--mount type=image,src=other,dst=/data", "an option that the lab does not know"),
        ("-v ./agent:/agent", "a socket or a device"),
        ("-v ./link:/agent", "a socket or a device"),
        ("-v /only/in/the/vm/engine.sock:/engine", "a socket or a device"),
        ("-v /run/absent:/run", "a socket or a device"),
        ("-v ./a:/a:ro -v ./b:/a/b", "/a/b is mounted inside a read-only mount"),
        ("--network host", "`--network host`"),
        ("--network=none --net bridge", "`--network bridge`"),
        ("--security-opt seccomp=unconfined", "`--security-opt seccomp=unconfined`"),
        ("--privileged", "`--privileged`"),
        ("-p 80:80", "`--publish`"),
        ("-P", "`--publish-all`"),
        *((f"{flag} x", f"`{flag}") for flag in ("--volumes-from", "--device", "--pid", "--ipc", "--uts", "--cap-add")),
        ("--novel=hunter2", "`--novel` is a flag that the lab does not know"),
        ("-Xhunter2", "`-X` is a flag that the lab does not know"),
    ],
)
def test_the_flag_that_makes_a_target_live_is_named(flags, named, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("link").symlink_to("agent")
    with socket.create_server("agent", family=socket.AF_UNIX):
        reason = docker_run.why_live(read(f"docker run -i {flags} app"), str(tmp_path))
    assert named in reason and "hunter2" not in reason


@pytest.mark.parametrize(
    ("line", "becomes"),
    [
        ("docker run -i --name app --novel x app", "docker run --label=L --interactive --novel x app"),
        ("docker compose -f a.yml run --rm app", "docker compose -f a.yml run --label=L --rm app"),
        ("podman --log-level error run -i app", "podman --log-level error run --label=L -i app"),
        ("docker exec -i app npm run serve", None),
        ("docker compose exec app npm run serve", None),
        ("docker mcp gateway run", None),
    ],
)
def test_a_live_command_labels_the_containers_that_it_starts(line, becomes):
    assert docker_run.why_live(read(line), "/")
    assert shlex.join(labelled(read(line), "L")) == (becomes or line)


@pytest.mark.parametrize(
    ("words", "argv"),
    [
        ("app", ["serve", "--usual"]),
        ("app -v /data", ["serve", "-v", "/data"]),
        ("--entrypoint other app", ["other"]),
        ("--entrypoint '' app sh x", ["sh", "x"]),
        ("""--entrypoint '["a", "b"]' app c""", ["a", "b", "c"]),
    ],
)
def test_the_program_is_the_one_that_the_engine_would_start(words, argv):
    made = planned(f"docker run -i -e GIVEN -e UNSET -e A=1 -e A=b=c {words}", GIVEN="yes", OTHER="no")
    assert (made.programs, made.user) == ([Program(argv=argv, env={"GIVEN": "yes", "A": "b=c"}, cwd="/app")], "node")


def test_a_copy_leaves_out_what_is_private_and_has_a_limit(tmp_path, monkeypatch):
    for name in ("home/diary", "data/.ghostlab/token", "data/.netrc", "data/a/note"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("text")
    (tmp_path / "data/.env").write_text("API_KEY=k3y9Zq7Lm2Xv8Rt4Wp")
    os.mkfifo(tmp_path / "data/pipe")
    made = planned("docker run -i -v ./data:/data -v ./home:/home -v ./absent:/new app", tmp_path)
    plan.pack(made, pack_files({}, 0), packed := io.BytesIO())
    with tarfile.open(fileobj=packed) as archive:
        assert [name.partition("originals/")[2] for name in archive.getnames()] == ["0", "0/a", "0/a/note"]
    monkeypatch.setattr(plan, "MOST_COPIED_BYTES", 3)
    with pytest.raises(UsageError, match="too large to copy"):
        plan.pack(made, pack_files({}, 0), io.BytesIO())


@pytest.mark.parametrize(
    ("words", "is_shown"),
    [
        ("-v .:/data app /data", False),
        ("-v .:/data:ro -w /data --entrypoint node app /app/server.js", False),
        ("-v .:/data -e SETTINGS=/data/.env app", True),
        ("-v .:/data app --settings=/data/.env", True),
        ("-v ./.env:/app/.env app", True),
        ("-v ./.env:/app/.env:ro app", True),
        ("-v .:/app --entrypoint node app server.js", True),
        ("-v .:/code --entrypoint sh app -c 'node /code/server.js'", True),
    ],
)
def test_a_mounted_env_file_is_shown_only_if_named_or_to_its_own_project(words, is_shown, tmp_path):
    (tmp_path := tmp_path / "project").mkdir()
    (tmp_path / ".env").write_text("API_KEY=k3y9Zq7Lm2Xv8Rt4Wp")
    (tmp_path / "server.js").touch()
    made = planned(f"docker run -i {words}", tmp_path, home="/absent")
    assert (tmp_path / ".env" not in made.hidden) == is_shown
    assert list(made.secrets.values()) == ["k3y9Zq7Lm2Xv8Rt4Wp"] * is_shown


@pytest.mark.parametrize("folder", [".", "home", "home/.ghostlab", "home/.ghostlab/logins", "link"])
def test_no_mount_holds_the_logins(folder, tmp_path):
    (tmp_path / "home/.ghostlab/logins").mkdir(parents=True)
    (tmp_path / "link").symlink_to("home/.ghostlab/logins")
    assert planned(f"docker run -i -v ./{folder}:/data:ro app", tmp_path).copies == {"/data": None}


@pytest.mark.parametrize(
    ("option", "read_only"), [("ro", ["/d"]), ("readonly=true", ["/d"]), ("ro=false", []), ("readonly=0", [])]
)
def test_a_mount_is_read_only_and_needs_its_source_as_for_the_engine(option, read_only, tmp_path):
    line = f"docker run -i --mount type=bind,src=./data,dst=/d,{option} app"
    with pytest.raises(UsageError, match="data, which does not exist"):
        planned(line, tmp_path)
    (tmp_path / "data").mkdir()
    assert planned(line, tmp_path).read_only == read_only


@pytest.mark.parametrize(("engine", "has_tmp"), [("docker", False), ("podman", True)])
def test_read_only_leaves_what_the_engine_would(engine, has_tmp):
    writable = planned(f"{engine} run -i --read-only --tmpfs /a:size=1m -v /b app").writable
    assert {"/a", "/b"} < set(writable) and ("/tmp" in writable) == has_tmp


def test_a_path_of_windows_has_a_place_in_a_container():
    paths = (PureWindowsPath(r"C:\Users\ann"), PureWindowsPath(r"\\nas\share\a"), Path("/a/b"), Path("/"))
    assert list(map(plan.inside, paths)) == ["/C/Users/ann", "/nas/share/a", "/a/b", "/"]


def test_the_client_reads_variables_and_their_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHELL_TOKEN", "fr0m-the-Shell-77")
    monkeypatch.setenv("PASSED", "on")
    text = '\ufeff# A comment\r\n\r\nAPI_KEY=k3y9Zq7Lm2Xv8Rt4Wp\r\n  QUOTED="a b"\r\nPASSED\r\nHOME=/app\r\nA=file\r\n'
    Path("app.env").write_text(text, newline="")
    line = "docker run -i -e SHELL_TOKEN -e A=flag --env-file app.env app"
    with pytest.warns(InputWarning, match="line 4: Docker keeps quotes"):
        connection = expand_target(stdio_target(line.split()), secrets := Secrets()).connection
    assert planned(shlex.join(connection.argv), **connection.env).programs[0].env == {
        "SHELL_TOKEN": "fr0m-the-Shell-77",
        "API_KEY": "k3y9Zq7Lm2Xv8Rt4Wp",
        "QUOTED": '"a b"',
        "PASSED": "on",
        "HOME": "/app",
        "A": "flag",
    }
    assert "HOME" not in connection.env and "k3y9" not in " ".join(connection.argv)
    assert {"fr0m-the-Shell-77", "k3y9Zq7Lm2Xv8Rt4Wp"} <= set(secrets.values.values())
    Path("app.env").write_text("A=1\nexport B=2")
    with pytest.raises(UsageError, match="line 2"):
        expand_target(stdio_target(line.split()), Secrets())


def test_a_variable_that_the_container_does_not_get_is_pointed_out():
    target = stdio_target(["docker", "run", "-i", "app"])
    target.connection.env = {"DOCKER_CONTEXT": "mine", "REGION": "north"}
    with pytest.warns(InputWarning, match="Add `-e REGION`"):
        expand_target(target, Secrets())


@pytest.mark.parametrize(
    ("settings", "line", "message"),
    [
        ({}, "docker run app", "needs -i"),
        ({}, "docker run -it app", "Use -i alone"),
        ({}, "docker run -i", "needs an image"),
        ({}, "docker run -i -v data app", "needs a folder in the container"),
        ({}, "sh -c 'cd app && docker run -i app'", "starts with docker or podman"),
        ({}, "/absent/docker run -i app", "no such program"),
        ({"allow_local": False}, "docker run -i --privileged app", "only sealed containers, and `--privileged`"),
        ({"allow_local": False}, "docker exec -i app serve", "only sealed containers, and `docker exec`"),
        ({"allow_local": False}, "docker --config mine run -i app", "its own container engine. Remove --config"),
        ({"allow_local": False, "shared": True}, "docker run -i app", "does not start containers"),
        ({"shared": True}, "docker run -i -v ./data:/data app", "does not share your machine's folders"),
    ],
)
async def test_what_cannot_or_may_not_run_is_refused(settings, line, message):
    async with lab_work(**settings) as work:
        with pytest.raises(UsageError, match=message):
            async with lease(work, SandboxNeed(programs=[Program(argv=shlex.split(line))], is_server=True)):
                pass


@pytest.mark.parametrize("name", ["oci:mine", "docker-archive:mine.tar", "--help", "two words"])
async def test_an_image_is_no_file_and_no_flag(name):
    with pytest.raises(UsageError, match="not the name of an image"):
        await Engine(("false",), ()).image(name)


@pytest.mark.parametrize(
    ("system", "programs", "config", "expected"),
    [
        ("Linux", {"bwrap": 0, "docker": 0}, {}, "bubblewrap"),
        ("Linux", {"bwrap": 1}, {}, "bubblewrap"),
        ("Linux", {"bwrap": 1, "docker": 0}, {}, "container"),
        ("Linux", {"bwrap": 0, "podman": 0}, {"image": "app"}, "container"),
        ("Linux", {"podman": 0}, {"providers": ["openai"]}, "openshell"),
        ("Darwin", {"podman": 0}, {}, "container"),
        ("Linux", {}, {}, r"container engine.*bubblewrap.*--sandbox local"),
        ("Windows", {}, {}, r"\(Docker or Podman\)\. .*--sandbox local"),
    ],
)
def test_what_auto_stands_for(system, programs, config, expected, tmp_path, monkeypatch):
    for name, exit_code in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\nexit {exit_code}")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setattr(os, "environ", {"PATH": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path)})
    monkeypatch.setattr("platform.system", lambda: system)
    if programs:
        assert choice.usual_backend(SandboxConfig(**config), BrokerSettings(), may_use_engine=True) == expected
    else:
        with pytest.raises(HarnessError, match=expected):
            choice.usual_backend(SandboxConfig(), BrokerSettings(), may_use_engine=True)


@pytest.mark.parametrize(
    ("files", "installed"),
    [
        ([], None),
        (["requirements.txt", "pyproject.toml"], "sync --project"),
        (["requirements.txt", "env/pyvenv.cfg"], "requirements.txt"),
        (["env/pyvenv.cfg"], "--compile-bytecode mcp==1.2"),
    ],
)
def test_python_gets_what_its_project_declares_or_its_environment_holds(files, installed, tmp_path):
    (tmp_path / "env/lib/python3.11/site-packages/mcp-1.2.dist-info").mkdir(parents=True)
    (tmp_path / "env/bin").mkdir()
    (tmp_path / "env/bin/python").touch(0o755)
    for name in files:
        (tmp_path / name).write_text("[project]")
    program = Program(argv=["env/bin/python", "server.py"], cwd=str(tmp_path))
    wanted = stock.installation_of(program, UserMachine.of(SandboxConfig()))
    assert installed in " ".join(wanted.steps(Path("/packages"))[-1]) if installed else wanted is None
