import asyncio
import json
import sys

import pytest

import ghostlab
from support.commands import clean_environment
from support.conversations import scenario, script, write
from support.jobs import latest
from support.published import manifest, pack, package, save, server_json, setting
from support.sandboxes import eventually

SECRET = "open sesame"
LISTED = [{"name": "get_season"}, {"name": "get_settings"}]
LICENSED = manifest(
    env={"LICENCE": "${user_config.word}"}, user_config={"word": setting(sensitive=True, required=True)}, tools=LISTED
)


@pytest.fixture
def scratch(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(folder := tmp_path_factory.mktemp("scratch")))
    return folder


def test_a_bundle_is_checked_in_a_sandbox_and_its_secret_stays_out_of_every_file(scratch, any_cli, tmp_path):
    pack(tmp_path / "almanac.mcpb", LICENSED)
    done = any_cli("check", "--target", "almanac.mcpb", "--input", f"word={SECRET}", "--json")
    report = json.loads(done.stdout)
    assert report["tools"]["worked"] == ["get_season", "get_settings"], done.stderr
    written = "".join(path.read_text() for path in (tmp_path / ".ghostlab").rglob("*") if path.is_file())
    assert "${WORD}" in written
    assert SECRET not in written + done.stdout + done.stderr
    assert not list(scratch.glob("ghostlab-*/bundle"))


def test_a_directory_adds_errors_and_a_list_for_a_person_to_every_report(cli, tmp_path):
    save(tmp_path, manifest(tools=LISTED))
    done = cli("check", "--target", "manifest.json", "--for", "claude-directory", "--for", "chatgpt")
    assert (done.returncode, "The tool has no title" in done.stdout) == (1, True), done.stderr
    assert "--for claude-directory --for chatgpt" in done.stdout
    folder = latest(tmp_path, "check")
    for text in [done.stdout, *((folder / name).read_text() for name in ("readiness.md", "dashboard.html"))]:
        assert "Check by hand for Claude" in text
        assert "a demo account" in text
    checklists = json.loads((folder / "readiness.json").read_text())["checklists"]
    assert [each["directory"] for each in checklists] == ["claude-directory", "chatgpt"]


def test_the_sdk_finds_a_sound_manifest_ready(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    report = ghostlab.check(target=save(tmp_path, manifest(tools=LISTED)), directory="chatgpt")
    assert (report.verdict, report.readiness.findings) == ("ready", [])


@pytest.mark.parametrize("script", ["server/main.py", "-cexit(3)"])
def test_a_command_stands_in_and_the_files_faults_are_reported_even_if_it_does_not_start(cli, tmp_path, script):
    save(tmp_path, server_json(package("cargo"), description="x" * 101))
    done = cli("check", "--target", "server.json", "--sarif", "a.sarif", "--", sys.executable, script)
    results = json.loads((tmp_path / "a.sarif").read_text())["runs"][0]["results"]
    (place,) = (each["locations"][0]["physicalLocation"] for each in results if each["ruleId"] == "invalid_server_json")
    assert (done.returncode, place["artifactLocation"]["uri"], place["region"]["startLine"]) == (1, "server.json", 4)


def test_a_spec_names_the_bundle_and_keeps_no_secret(cli, tmp_path):
    pack(tmp_path / "almanac.mcpb", LICENSED)
    assert "WORD" in cli("init", "--target", "almanac.mcpb", "--input", f"word={SECRET}").stderr
    spec = (tmp_path / "ghostlab.yaml").read_text()
    assert ("published: almanac.mcpb" in spec, "${WORD}" in spec, SECRET in spec) == (True, True, False)
    pack(tmp_path / "almanac.mcpb", LICENSED | {"tools": [*LISTED, {"name": "get_tide"}]})
    assert "error listed_tool_missing in tool:get_tide" in cli("discover", "--input", "word=other").stdout


def test_other_commands_take_it_too_and_point_to_its_errors(cli, tmp_path):
    pack(tmp_path / "almanac.mcpb", LICENSED | {"author": "Example"})
    done = cli("inspect", "--target", "almanac.mcpb", "--input", "word=a")
    assert ("2 tools" in done.stdout, "almanac.mcpb has 1 error" in done.stderr) == (True, True)


def test_a_conversation_is_held_with_a_bundle_and_replayed_against_it(cli, tmp_path):
    pack(tmp_path / "almanac.mcpb")
    write(tmp_path / "agent.json", script({"tool": "get_season"}))
    write(tmp_path / "story.json", scenario())
    done = cli("run", "--target", "almanac.mcpb", "--scenario", "story.json", "--aut-runner", "agent.json")
    assert "winter" in done.stdout, done.stderr
    (folder,) = (path.parent for path in tmp_path.glob("runs/*/events.jsonl"))
    assert "came from a bundle. Name that with --target" in cli("replay", str(folder)).stderr
    assert "0 of 1 result changed" in cli("replay", str(folder), "--target", "almanac.mcpb").stdout


def test_an_image_runs_sealed(podman, cli, tmp_path):
    cli.env = podman.env
    variables = [{"name": "LICENCE", "isRequired": True, "isSecret": True}]
    save(tmp_path, server_json(package("oci", podman.image("notes"), version=None, environmentVariables=variables)))
    flags = ["--input", f"licence={SECRET}", "--suite", "smoke", "--json"]
    done = cli("check", "--target", "server.json", *flags)
    assert done.returncode == 0, done.stdout + done.stderr
    assert (json.loads(done.stdout)["tools"]["idle"], podman.containers()) == ([], [])


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--target", "almanac.mcpb"], "--input 'word=${WORD}'"),
        (["almanac.mcpb"], "Write --target almanac.mcpb"),
        (["--input", "a=b", "--", "true"], "--input is for a server.json or a bundle"),
        (["--for", "claude", "--", "true"], "--for takes claude-directory or chatgpt"),
    ],
)
def test_bad_usage(cli, tmp_path, words, said):
    pack(tmp_path / "almanac.mcpb", LICENSED)
    done = cli("check", *words)
    assert (done.returncode, said in done.stderr) == (2, True), done.stderr


async def test_a_bundles_folder_goes_even_if_the_command_is_killed(scratch, tmp_path):
    silent = manifest(server={"type": "binary", "entry_point": "a", "mcp_config": {"command": "sleep", "args": ["99"]}})
    words = ["-m", "ghostlab_cli", "check", "--target", pack(tmp_path / "a.mcpb", silent), "--sandbox", "local"]
    env = clean_environment() | {"TMPDIR": str(scratch)}
    process = await asyncio.create_subprocess_exec(sys.executable, *words, cwd=tmp_path, env=env)
    try:
        await eventually(lambda: list(scratch.glob("ghostlab-*/bundle/server/main.py")))
    finally:
        process.kill()
        await process.wait()
    await eventually(lambda: not list(scratch.glob("ghostlab-" + "?" * 12 + "-0")))
