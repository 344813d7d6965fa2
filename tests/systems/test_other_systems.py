"""A first day on another system: macOS by pretending, and Windows as its own Python and wheels under Wine."""

import json
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from support.commands import clean_environment
from support.targets import listening, server_command

ROOT = Path(__file__).parents[2]
WINE_PYTHON = ROOT / "make/wine-python.sh"
EXAMPLES = ROOT / "docs/examples"
only_windows = pytest.mark.parametrize("system", [pytest.param("windows", marks=pytest.mark.windows)], indirect=True)

EVERY_MODULE = """
import importlib, pathlib, sys
for package in sys.argv[1:]:
    for file in pathlib.Path(package).rglob("*.py"):
        parts = file.relative_to(pathlib.Path(package).parent).with_suffix("").parts
        if not {"guest", "migrations", "__main__", "__init__", "kubernetes", "openshell"} & set(parts):
            try:
                importlib.import_module(".".join(parts))
            except ModuleNotFoundError as error:
                assert error.name.partition(".")[0] in ("playwright", "pytest", "streamlit"), (file, error)
"""
# It holds a connection for as long as it lives, and so does a child of its own.
STUBBORN = """
import socket, subprocess, sys
with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as line:
    if len(sys.argv) == 2:
        subprocess.Popen([sys.executable, *sys.argv, "child"])
    line.recv(1)
"""


class System:
    def __init__(self, name, folder):
        self.folder = folder
        self.env = clean_environment()
        self.python = [sys.executable, "-P", str(Path(__file__).with_name("as_macos.py"))]
        if name == "windows":
            self.python = [WINE_PYTHON]

    def start(self, *words):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen([*self.python, *map(str, words)], cwd=self.folder, env=self.env, **streams)

    def run(self, *words, exit_code=0):
        with self.start(*words) as process:
            try:
                said = process.communicate(timeout=240)[0].decode()
            finally:
                process.kill()
        assert process.returncode == exit_code, said
        assert "ghostlab_cli" not in said, said
        return said

    def ghostlab(self, *words, exit_code=0):
        return self.run("-m", "ghostlab_cli", *words, exit_code=exit_code)


@pytest.fixture(scope="module")
def wine():
    """Its services end with its last program, and would hold the first one's output open until then."""
    pipe, stay = subprocess.PIPE, "print(flush=True); input()"
    with subprocess.Popen([WINE_PYTHON, "-c", stay], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as process:
        process.stdout.readline()
        yield


@pytest.fixture(params=["macos", pytest.param("windows", marks=pytest.mark.windows)])
def system(request, tmp_path):
    if request.param == "windows":
        request.getfixturevalue("wine")
    return System(request.param, tmp_path)


def test_a_url_is_checked(system):
    with listening(server_command("sdk_library", "http")) as origin:
        said = system.ghostlab("check", f"{origin}/mcp", "--allow-tool", "lend", exit_code=1)
    assert "pass  smoke-call-lend" in said
    assert "error missing_tool_description" in said


def test_a_crash_is_found_with_no_sandbox(system):
    shutil.copy(EXAMPLES / "reports/bookshop.py", system.folder / "böok shop.py")
    said = system.ghostlab("check", "--sandbox", "local", "--", "python", "böok shop.py", exit_code=1)
    assert "server_crashed" in said
    assert "… ZeroDivisionError" in said
    assert "3 of 3 tools worked" in said
    assert list(system.folder.glob(".ghostlab/check/*/dashboard.html"))


def test_with_no_engine_the_message_names_both_ways_on(system):
    if system.python != [WINE_PYTHON]:
        system.env["PATH"] = str(Path(sys.executable).parent)
    said = system.ghostlab("check", "--", "python", "server.py", exit_code=1)
    assert "Docker" in said
    assert "--sandbox local" in said
    assert "apt" not in said


@pytest.mark.parametrize("owner", ["server", "setup"])
def test_nothing_outlives_a_killed_command(system, owner):
    (system.folder / "stubborn.py").write_text(STUBBORN)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(120)
        command = f"python stubborn.py {listener.getsockname()[1]}"
        spec = {"id": "x", "target": {"transport": "stdio", "connection": {"command": command.split()}}}
        spec["setup"] = {"commands": [{"command": command}] if owner == "setup" else []}
        (system.folder / "ghostlab.json").write_text(json.dumps(spec))
        with system.start("-m", "ghostlab_cli", "discover", "--spec", "ghostlab.json", "--sandbox", "local") as process:
            lines = [listener.accept()[0] for _ in range(2)]
            process.kill()
    for line in lines:
        with line, suppress(ConnectionResetError):
            line.settimeout(60)
            assert line.recv(1) == b""


@only_windows
def test_every_module_loads(system):
    packages = [path.parent for path in ROOT.glob("[ls]*/*/ghostlab*/__init__.py")]
    assert len(packages) > 10
    system.run("-c", EVERY_MODULE, *packages)


@only_windows
def test_a_job_with_a_batch_file_and_backslashes(system):
    (system.folder / "src").mkdir()
    shutil.copy(EXAMPLES / "regression/cafe.py", system.folder / "src")
    (system.folder / "src/serve.cmd").write_bytes(b"@python src\\cafe.py\r\n")
    (system.folder / "src/note.py").write_text("import sys; open(sys.argv[1], 'w').close()")
    target = {"transport": "stdio", "connection": {"command": ["src\\serve"], "env": {"CAFE_FIXED": "1"}}}
    setup = {step: [{"command": f"python src\\note.py src\\{step}"}] for step in ("commands", "teardown")}
    (system.folder / "ghostlab.json").write_text(json.dumps({"id": "cafe", "target": target, "setup": setup}))
    for stage in ("discover --sandbox local", "plan", "test --sandbox local"):
        said = system.ghostlab(*stage.split(), "--spec", "ghostlab.json")
    assert "passed" in said
    assert (system.folder / "src/commands").exists()
    assert (system.folder / "src/teardown").exists()


@only_windows
def test_a_conversation_is_held(system):
    shutil.copytree(EXAMPLES / "conversations", system.folder, dirs_exist_ok=True)
    for file in system.folder.glob("*.json"):
        file.write_text(file.read_text().replace("python3", "python"))
    words = "run-dataset --dataset dataset --agent agent.json --user-runner user.json --strict --sandbox local"
    assert "passed" in system.ghostlab(*words.split())


@only_windows
def test_a_skill_is_checked(system):
    shutil.copytree(EXAMPLES / "skills", system.folder, dirs_exist_ok=True)
    assert "error" not in system.ghostlab("check", "--skill", "notes")
    assert "error" in system.ghostlab("check", "--skill", "broken", exit_code=1)


@only_windows
def test_a_missing_program_and_a_lab_are_refused_in_words(system):
    assert "Cannot start nosuch" in system.ghostlab("check", "--sandbox", "local", "--", "nosuch", exit_code=2)
    assert "WSL" in system.ghostlab("up", exit_code=2)
