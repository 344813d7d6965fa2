"""What a sandbox must not see of the user's project, and what the run must know of the `.env` files that it shows."""

import os
import subprocess
import sys

import pytest

from ghostlab._internal.inputs.uploads import stage_sandbox
from ghostlab_formats.security.given_secrets import GivenSecrets
from ghostlab_formats.security.sandbox import Program, SandboxConfig, SandboxNeed, Staged
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.targets.target import Target
from ghostlab_sandbox import lease
from ghostlab_sandbox_broker.backends.bubblewrap import backend, mounts
from support.sandboxes import sh

KEY, NESTED = "q7Zr2Lm9Xw4Tb8Nc1Vd6", "dummy-p4ssw0rd"
ENV = f"""\ufeffexport STRIPE="{KEY}"\r
PORT=8080
DATA=/srv/data2024
DB_PASSWORD=postgres
API_KEY=your_api_key_here
SHEET_URL=https://lab.invalid/d/1a2b3c4d5e6f7a8b9c/edit
not a variable
"""
SEARCH = (
    "grep -rshoE 'never-[a-z]+|q7Zr2|p4ssw0rd|shown-[a-z]+' . /run/ghostlab/originals /run/ghostlab/layers | sort -u"
)
SHOWN_TO_ALL = ["shown-example", "shown-remote"]
ENTRY_POINT = "#!/usr/bin/env python3\nfrom {} import main\n"


@pytest.fixture
def project(tmp_path):
    files = {
        ".env": ENV,
        ".env.example": "A=shown-example",
        "api/.env.local": f"DATABASE_URL=postgres://app:{NESTED}@db/app",
        ".ghostlab/up/env": "GHOSTLAB_TOKEN=never-token",
        "state/token": "never-state",
        "state/nats.conf": "",
        ".git-credentials": "never-stored",
        "package.json": "{}",
        "src/mine/__init__.py": "",
        "server.py": "",
        "node_modules/theirs/main.js": "",
        ".venv/pyvenv.cfg": "",
        ".venv/bin/mine": ENTRY_POINT.format("mine.cli"),
        ".venv/bin/theirs": ENTRY_POINT.format("theirs"),
    }
    for name, text in files.items():
        (path := tmp_path / "project" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
    script = """git init -q --template=
        git remote add origin https://me:never-url@lab.invalid/shown-remote
        git config http.extraheader 'AUTHORIZATION: basic never-header'"""
    subprocess.run(["sh", "-ec", script], cwd=tmp_path / "project", check=True)
    return tmp_path / "project"


@pytest.fixture
def seen_by(work, project):
    """What a search finds in the sandbox of this command."""

    async def search(*argv, script=SEARCH, **config):
        need = SandboxNeed(
            config=SandboxConfig(staged=Staged(cwd=str(project)), **config), programs=[Program(argv=argv)]
        )
        async with lease(work, need) as sandbox:
            return (await sandbox.run(sh(script, cwd=str(project)))).stdout.split()

    return search


@pytest.fixture(params=["copy", "overlay", "copy with no mounts", "read-only"])
def showing(request, monkeypatch, tmp_path):
    if request.param in ("overlay", "read-only"):
        monkeypatch.setattr(mounts, "COPIED_BY_CHOICE", mounts.Size(0, 0))
        monkeypatch.setattr(mounts, "COPIED_BY_NEED", mounts.Size(0, 0))
    if request.param not in ("copy", "overlay"):
        (restriction := tmp_path / "restriction").write_text("1")
        monkeypatch.setattr(backend, "_APPARMOR_RESTRICTION", restriction)
    return request.param


async def test_a_server_from_elsewhere_sees_no_secret_and_git_still_works(showing, seen_by, work):
    found = await seen_by("true", script=f"{SEARCH}; git status >/dev/null && echo works")
    assert found == (["shown-example", "works"] if showing == "read-only" else [*SHOWN_TO_ALL, "works"])
    assert not work.secrets


async def test_the_projects_own_server_sees_its_env_files_and_no_more(showing, seen_by, work):
    assert set(await seen_by(sys.executable, "server.py")) - set(SHOWN_TO_ALL) == {"q7Zr2", "p4ssw0rd"}
    assert sorted(work.secrets.values()) == [NESTED, KEY]
    assert work.scrub(f"{KEY} {NESTED} 8080 postgres") == "${STRIPE} ${DATABASE_URL} 8080 postgres"


@pytest.mark.parametrize(
    ("command", "is_own"),
    [
        ("python3 -m mine.server", True),
        (".venv/bin/mine", True),
        ("node .", True),
        ("npm start", True),
        ("uvicorn server:app", True),
        ("true --env-file .env", True),
        ("python3 -m theirs .", False),
        (".venv/bin/theirs --repository .", False),
        ("node node_modules/theirs/main.js .", False),
        ("pnpm dlx theirs", False),
    ],
)
async def test_a_server_is_the_projects_own_if_it_runs_its_code(seen_by, command, is_own):
    assert ("q7Zr2" in await seen_by(*command.split())) == is_own


async def test_the_log_says_what_is_hidden_while_the_sandbox_still_runs(work, project):
    need = SandboxNeed(config=SandboxConfig(staged=Staged(cwd=str(project))), programs=[sh("true")])
    async with lease(work, need) as sandbox:
        assert f"hidden: {project}/.env\n" in sandbox.log
    assert sandbox.log.count(f"hidden: {project}/.env\n") == 1


async def test_other_tools_credentials_are_treated_as_env_files_are(seen_by, project, work):
    files = {
        ".npmrc": "fund=false\n//lab.invalid/:_authToken=never-npm-4f9a8b7c6d",
        ".pypirc": "[lab]\r\nusername = __token__\r\npassword = never-pypi-4f9a8b7c6d\r\n",
        ".yarnrc.yml": "npmAuthToken: never-yarn-4f9a8b7c6d\n",
        "api/service-account.json": '{"project_id":"shop-4f9a8b7c6d","client_secret":"never-cloud-4f9a8b7c6d=="}',
        ".mcp.json": '{\n "env": {\n  "API_KEY": "never-host-4f9a8b7c6d"\n }\n}',
    }
    for name, text in files.items():
        (project / name).write_text(text)
    assert await seen_by("true") == SHOWN_TO_ALL
    assert "never-npm" in await seen_by(sys.executable, "server.py")
    scrubbed = work.scrub("".join(files.values()))
    assert ("never-" in scrubbed, "shop-4f9a8b7c6d" in scrubbed) == (False, True)


async def test_a_link_does_not_show_what_it_leads_to(seen_by, project):
    (project / ".env").rename(project / "values")
    (project / ".env").symlink_to("values")
    assert await seen_by("true") == SHOWN_TO_ALL


async def test_a_folder_among_the_labs_own_is_shown_alone_if_it_is_named(seen_by, project):
    (project / ".ghostlab/data").mkdir()
    (project / ".ghostlab/data/file").write_text("shown-data")
    assert await seen_by("true", ".ghostlab/data") == ["shown-data", *SHOWN_TO_ALL]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can list another user's private folder")
async def test_a_folder_of_another_owner_does_not_keep_the_sandbox_from_starting(showing, seen_by, project):
    (project / "api").chmod(0o700)
    os.chown(project / "api", 4242, 4242)
    assert set(await seen_by("true")) - {"shown-remote"} == {"shown-example"}


async def test_with_no_isolation_the_values_are_known_all_the_same(seen_by, work):
    assert "q7Zr2" in await seen_by("true", backend="local", script="cat .env | grep -o q7Zr2")
    assert work.scrub(KEY) == "${STRIPE}"


async def test_an_upload_leaves_out_the_same_and_its_values_are_known(work, project):
    secrets = Secrets({})
    config = await stage_sandbox(SandboxConfig(uploads=[{"source": "."}]), project, work.put_blob, secrets)
    async with lease(work, SandboxNeed(config=config)) as sandbox:
        assert (await sandbox.run(sh(SEARCH))).stdout.split() == ["p4ssw0rd", "q7Zr2", *SHOWN_TO_ALL]
    assert secrets.values["/sandbox/workspace/project/.env:STRIPE"] == KEY


@pytest.mark.parametrize(
    ("calls", "reply", "leaked"),
    [
        ([{}], f"STRIPE={KEY}", ["STRIPE"]),
        ([{"path": "notes.txt"}], f"STRIPE={KEY}", ["STRIPE"]),
        ([{"path": "."}], f"Cannot connect with {KEY}", ["STRIPE"]),
        ([{"path": ".env"}, {}], f"Connected with {KEY}", ["STRIPE"]),
        ([{"path": "/project/.env"}], KEY, []),
        ([{"uri": "file:///project/%2Eenv"}], KEY, []),
        ([{"command": "cat .env | head"}], KEY, []),
        ([{"folder": "/project", "pattern": "S"}], f".env:1:STRIPE={KEY}", []),
        ([{"from": ".env", "to": "copy"}, {"path": "copy"}], f"STRIPE = '{KEY}'", []),
    ],
)
def test_a_value_leaks_unless_the_lab_asked_for_its_file(calls, reply, leaked):
    target = Target(id="server", transport="stdio", connection={"command": "server", "env": {"SAME": KEY}})
    given = GivenSecrets(secrets := {}, target, SandboxConfig())
    secrets["/project/.env:STRIPE"] = KEY
    *_, last = [given.leaked_by({"params": {"name": "tool", "arguments": call}}, reply) for call in calls]
    assert last == leaked


async def test_the_lab_follows_no_link_through_proc(work, project, tmp_path):
    """The supervisor holds the folders below the overlays open, and /proc/self names them when it follows a link."""
    need = SandboxNeed(config=SandboxConfig(staged=Staged(cwd=str(project))), programs=[sh("true")])
    async with lease(work, need) as sandbox:
        await sandbox.run(sh("ln -s /proc/self/fd /sandbox/held"))
        for fetch in (
            lambda: sandbox.list_files("held/3", 10),
            lambda: sandbox.read_file("held/3/.env"),
            lambda: sandbox.duplicate("held/3", "copy"),
            lambda: sandbox.get_archive("held/3", tmp_path / "got.tar"),
        ):
            with pytest.raises(PermissionError, match="through /proc"):
                await fetch()
