"""`ghostlab artifact-run`: what the agent gets, what comes back, and the eight statuses."""

import json
import os
import subprocess
import tarfile

import pytest

from ghostlab._internal.inputs.artifacts import verify_export
from ghostlab._internal.records.attempts import read_attempts
from ghostlab_formats.agents.artifact_record import WorkspaceExport
from ghostlab_formats.errors import HarnessError, UsageError
from ghostlab_formats.parsing.validation import InputWarning
from support.conversations import PUPPET
from support.programs import npm_bin
from support.scorers import read, run_artifact, write, write_agent, write_task


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


def commit(folder, files):
    git(write(folder, files), "add", "-A")
    git(folder, "commit", "-m", "A change")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def run(tmp_path):
    write(tmp_path / "repo", {"a.txt": "hello\n"})

    async def run(script, workspace=tmp_path / "repo", **flags):
        return await run_artifact(write_agent(tmp_path, script), workspace, tmp_path / "run", **flags)

    return run


@pytest.fixture
def repo(tmp_path):
    """The answer is in the past, on another branch, in a stash and in an ignored file."""
    folder = write(tmp_path / "repo", {})
    git(folder, "init", "-b", "main")
    commit(folder, {"a.txt": "ANSWER of old\n", "gone.txt": "x\n", ".gitignore": "*.key\n"})
    git(folder, "switch", "-c", "fix")
    commit(folder, {"a.txt": "ANSWER to come\n"})
    git(folder, "switch", "main")
    commit(folder, {"a.txt": "hello\n"})
    git(write(folder, {"a.txt": "ANSWER stashed\n"}), "stash")
    return write(folder, {"a.txt": "hello, edited\n", "notes.txt": "untracked\n", "answer.key": "ANSWER ignored\n"})


@pytest.mark.parametrize("linked", [False, True])
async def test_the_agent_gets_head_and_uncommitted_changes_only(run, repo, tmp_path, linked):
    if linked:
        git(repo, "worktree", "add", "--detach", tmp_path / "linked")
        repo = write(
            tmp_path / "linked", {name: (repo / name).read_text() for name in ("a.txt", "notes.txt", "answer.key")}
        )
    script = "git log --all --format=%H; git status --short; git cat-file --batch-all-objects --batch | cat - * >&2"
    record = await run(script, repo)
    head = git(repo, "rev-parse", "HEAD")
    assert (tmp_path / "run/stdout.txt").read_text() == f"{head} M a.txt\n?? notes.txt\n"
    everything = (tmp_path / "run/stderr.txt").read_text()
    assert "hello, edited" in everything and "ANSWER" not in everything
    assert record["workspace_output_sha256"] == record["workspace_input_sha256"]
    assert "answer.key" in record["warnings"][0]


@pytest.mark.parametrize("home", [".", "agents"])
async def test_the_agents_own_project_shows_it_no_answers(repo, tmp_path, home):
    task, agent = write_task(tmp_path / "task"), {"runner": {"kind": "process", "command": ["python3", "agent.py"]}}
    look = f"import os; print(os.path.exists({str(repo / '.git')!r}), os.path.exists({str(task / 'private')!r}))"
    write(write(tmp_path, {"pyproject.toml": ""}) / home, {"agent.py": "import look", "look.py": look, "a.json": agent})
    await run_artifact(tmp_path / home / "a.json", repo, tmp_path / "run")
    assert (tmp_path / "run/stdout.txt").read_text() == "False False\n"


async def test_nothing_of_the_repository_runs_outside_and_the_folder_is_untouched(run, repo, tmp_path):
    trap = write(repo, {"trap": f"#!/bin/sh\ntouch {tmp_path}/ran\n", ".gitattributes": "* filter=x diff=x\n"}) / "trap"
    trap.chmod(0o755)
    for key in ("core.fsmonitor", "filter.x.clean", "diff.x.textconv", "diff.external", "core.pager"):
        git(repo, "config", key, trap)
    for hook in ("post-index-change", "reference-transaction", "post-checkout"):
        (write(repo / ".git/hooks", {}) / hook).symlink_to(trap)
    before = contents(repo)
    record = await run(f"git config core.fsmonitor 'touch {tmp_path}/ran #'; rm a.txt", export_workspace="s.tar.zst")
    assert (record["status"], record["workspace_export"]["git"]) == ("completed", True)
    assert not (tmp_path / "ran").exists()
    assert contents(repo) == before


async def test_the_export_is_canonical_and_has_what_the_agent_committed(run, repo, tmp_path):
    script = """
        printf '\\0\\377' >data.bin; rm gone.txt; git add data.bin gone.txt
        git -c user.name=A -c user.email=a@example.com commit -qm work
        mkdir -p build/keep logs .ghostlab; touch build/a build/keep/b logs/c .ghostlab/d run.sh "$(printf 'caf\\351')"
        chmod 700 run.sh; ln -s build/keep link; mkfifo pipe
    """
    flags = {"export_workspace": "state.tar.gz", "workspace_exclude": ["logs"], "workspace_retain": ["build/keep"]}
    record, folder = await run(script, **flags), tmp_path / "run"
    assert record["status"] == "completed", record
    status = read(folder / "workspace-export/status.json")
    names = [
        ".ghostlab/d",
        ".gitignore",
        "a.txt",
        "build/keep/b",
        "caf\udce9",
        "data.bin",
        "link",
        "notes.txt",
        "run.sh",
    ]
    with tarfile.open(folder / "state.tar.gz") as archive:
        assert archive.getnames() == [entry["path"] for entry in status["files"]] == names
        assert archive.getmember("run.sh").mode == 0o755
    assert status["state_sha256"] == record["workspace_output_sha256"] != record["workspace_input_sha256"]
    changes = read(folder / "workspace-export/untracked.json")
    assert (changes["changed"], "notes.txt" in changes["untracked"]) == (["a.txt", "data.bin", "gone.txt"], True)
    git(repo, "restore", ".")
    git(repo, "apply", folder / "workspace-export/diff.patch")
    assert (repo / "data.bin").read_bytes() == b"\0\xff"

    export = WorkspaceExport.model_validate(record["workspace_export"])
    for change, what in (({"files": status["files"][1:]}, "its files"), ({"archive_sha256": "0"}, "its hash")):
        write(folder, {export.status: status | change})
        with pytest.raises(HarnessError, match=what):
            verify_export(folder, export)


async def test_an_export_that_is_damaged_on_the_way_is_the_labs_failure(run, tmp_path, monkeypatch):
    def after_damage(folder, export):
        os.truncate(folder / export.archive, 20)
        verify_export(folder, export)

    monkeypatch.setattr("ghostlab._internal.inputs.artifacts.verify_export", after_damage)
    assert (await run("true", export_workspace="state.tar.zst"))["status"] == "harness_error"


async def test_a_secret_is_scrubbed_from_all_but_the_archive_which_is_flagged(repo, tmp_path):
    runner = {
        "kind": "process",
        "command": ["sh", "-c", "echo $MY_TOKEN | tee a.txt"],
        "env": {"MY_TOKEN": "s3cr3t-value"},
    }
    agent = write(tmp_path, {"agent.json": {"runner": runner}}) / "agent.json"
    record = await run_artifact(agent, repo, tmp_path / "run", export=["a.txt=copy.txt"], export_workspace="state.tar")
    assert [path.name for path, data in contents(tmp_path / "run").items() if b"s3cr3t" in data] == ["state.tar"]
    assert "holds the value of MY_TOKEN" in record["warnings"][-1]


async def test_setup_exports_and_the_contract(run, tmp_path):
    write(tmp_path, {"contract.json": {"type": "object", "required": ["said"]}})
    record = await run(
        """echo "{\\"said\\": \\"$(cat) $(cat 'a b;c')\\"}" >/sandbox/output/out.json""",
        setup_command=['["cp", "a.txt", "a b;c"]'],
        export=["a.txt", "/sandbox/output/out.json=data/result.json"],
        optional_export=["absent.log"],
        output_contract=tmp_path / "contract.json",
        contract_target="data/result.json",
    )
    assert (record["status"], read(tmp_path / "run/data/result.json")) == ("completed", {"said": "Do it. hello"})
    assert [each["path"] for each in record["exports"]] == ["a.txt", "data/result.json"]
    assert "absent.log" in record["warnings"][0]
    events = [json.loads(line)["type"] for line in (tmp_path / "run/events.jsonl").read_text().splitlines()]
    assert events == [
        "artifact_run.started",
        "artifact_run.setup",
        "agent.prompt",
        "agent.reply",
        "artifact_run.finished",
    ]

    record = await run("true", export=["/sandbox/output/out.json=data/result.json"])
    assert record["status"] == "export_failed"
    assert record["workspace_output_sha256"] == "80102483cd5073a598c5e9b4ec84f5f74d45814c7e87de9f9fd7efa286f4bc9c"
    assert not (tmp_path / "run/data/result.json").exists()


async def test_an_export_may_change_between_file_and_folder_in_a_reused_run_folder(run, tmp_path):
    write(tmp_path, {"run/notes/mine.txt": "kept"})
    for script, place in (("", "out"), ("mkdir -p out/a;", "out/a/b"), ("", "out")):
        await run(f"{script} echo new >{place}", export=["out=notes/out"])
        notes = tmp_path / "run/notes"
        assert contents(notes) == {notes / "mine.txt": b"kept", notes / place: b"new\n"}


@pytest.mark.parametrize(
    ("script", "flags", "status", "is_exported"),
    [
        ("sleep 600", {"timeout": 1}, "timed_out", True),
        ("echo 'Error: 429 rate limit exceeded' >&2; exit 1", {}, "model_unavailable", True),
        ("exit 3", {"export": ["absent"]}, "agent_error", True),
        ("rm -r ../repo", {}, "export_failed", False),
        ("echo '[]' >a.txt", {"export": ["a.txt"], "output_contract": True}, "output_contract_failed", True),
        ("true", {"export": ["a.txt"], "output_contract": True}, "output_contract_failed", True),
        ("true", {"sandbox": "bubblewrap", "sandbox_image": "example.com/image"}, "sandbox_error", False),
        ("true", {"setup_command": ['["false"]']}, "harness_error", False),
    ],
)
async def test_statuses(run, tmp_path, script, flags, status, is_exported):
    if "output_contract" in flags:
        flags = flags | {"output_contract": write(tmp_path, {"contract.json": {"type": "object"}}) / "contract.json"}
    record = await run(script, export_workspace="state.tar.zst", **flags)
    assert (record["status"], (tmp_path / "run/state.tar.zst").exists()) == (status, is_exported), record


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"prompt": " "}, "no prompt"),
        ({"export": ["/a=../a"]}, "inside the run's folder"),
        ({"optional_export": ["/a=workspace-export/a"]}, "is taken"),
        ({"export": ["/a=s.tar"], "export_workspace": "s.tar"}, "is taken"),
        ({"export_workspace": "state.zip"}, "must end in"),
        ({"export_workspace": "../state.tar"}, "--export-workspace"),
        ({"setup_command": ["make install"]}, "JSON array"),
        ({"workspace_exclude": ["src/gen"]}, "not the name"),
        ({"workspace_retain": ["../up"]}, "not a path inside"),
        ({"contract_target": "a"}, "needs an --output-contract"),
    ],
)
async def test_wrong_flags_run_nothing(run, tmp_path, flags, cause):
    with pytest.raises(UsageError, match=cause):
        await run("true", **flags)
    assert not (tmp_path / "run").exists()


async def test_the_run_folder_may_not_be_in_the_workspace(run, tmp_path):
    with pytest.raises(UsageError, match="inside the workspace"):
        await run("true", tmp_path)


WRITE_BY_SERVER = '[[call write_file {"path": "/sandbox/repo/a.txt", "content": "edited"}]]'
READ_BY_SERVER = '[[call read_text_file {"path": "/sandbox/repo/a.txt"}]]'


@pytest.mark.parametrize(
    ("prompt", "status", "is_noted"),
    [
        (READ_BY_SERVER, "completed", False),
        (f"{READ_BY_SERVER} {WRITE_BY_SERVER}", "harness_error", True),
        (f"{READ_BY_SERVER} {WRITE_BY_SERVER} [[sh touch b.txt]]", "completed", True),
    ],
)
async def test_a_server_reads_the_workspace_and_its_edits_are_not_lost_in_silence(tmp_path, prompt, status, is_noted):
    connection = {"command": npm_bin("mcp-server-filesystem"), "args": ["/sandbox/repo"]}
    agent = {"runner": PUPPET, "inputs": {"mcps": [{"id": "files", "transport": "stdio", "connection": connection}]}}
    write(tmp_path, {"agent.json": agent, "repo/a.txt": "hello\n"})
    paths = (tmp_path / "agent.json", tmp_path / "repo", tmp_path / "run")
    record = await run_artifact(*paths, prompt=prompt, export_workspace="state.tar")
    assert (record["status"], record["tool_calls"]) == (status, prompt.count("[[call")), record
    assert (tmp_path / "run/stdout.txt").read_text().startswith("hello")
    assert ("server:files changed its own copy" in str(record)) == is_noted


async def test_a_workspace_that_holds_the_tasks_scorer_is_warned_of(run, tmp_path, capsys):
    task = write_task(tmp_path / "task")
    await run("true", task, prompt=None, prompt_file=task / "public/prompt.txt")
    assert "may read the task's scorer" in capsys.readouterr().err


async def test_a_record_that_the_agent_exported_counts_in_no_scorecard(run, tmp_path):
    await run("""echo '{"status": "scored", "score": 1}' >/sandbox/output/attempt.json""", export=["/sandbox/output"])
    write(tmp_path / "run", {"attempt.json": {"status": "scored", "score": 0}})
    with pytest.warns(InputWarning, match="an agent wrote this file"):
        assert [each.score for each in read_attempts([tmp_path / "run"])] == [0]


async def test_a_setup_commands_change_does_not_pass_for_the_agents(tmp_path):
    connection = {"command": npm_bin("mcp-server-filesystem"), "args": ["/sandbox/repo"]}
    agent = {"runner": PUPPET, "inputs": {"mcps": [{"id": "files", "transport": "stdio", "connection": connection}]}}
    write(tmp_path, {"agent.json": agent, "repo/a.txt": "hello\n"})
    flags = {"prompt": WRITE_BY_SERVER, "setup_command": ['["touch", "lock"]'], "export_workspace": "state.tar"}
    record = await run_artifact(tmp_path / "agent.json", tmp_path / "repo", tmp_path / "run", **flags)
    assert (record["status"], "changed its own copy" in record.get("error", "")) == ("harness_error", True)


async def test_a_setup_command_that_explains_itself_on_stdout_is_quoted(run):
    record = await run("true", setup_command=['["sh", "-c", "cat a.txt; exit 2"]'])
    assert record["error"].endswith("code 2. hello")


async def test_a_file_left_unreadable_does_not_cost_the_export(run, tmp_path):
    record = await run("mkdir d; touch d/f g x; chmod 0 d/f d g; chmod 100 x", export_workspace="state.tar")
    assert record["status"] == "completed", record
    modes = {each["path"]: each["mode"] for each in read(tmp_path / "run/workspace-export/status.json")["files"]}
    assert modes == {"a.txt": "0644", "d/f": "0644", "g": "0644", "x": "0755"}


async def test_a_rename_changes_both_paths_and_the_diff_applies_whatever_the_agent_set(run, repo, tmp_path):
    await run("git config diff.noprefix true; git mv gone.txt moved.txt", export_workspace="state.tar")
    assert read(tmp_path / "run/workspace-export/untracked.json")["changed"] == ["a.txt", "gone.txt", "moved.txt"]
    git(repo, "restore", ".")
    git(repo, "apply", tmp_path / "run/workspace-export/diff.patch")
    assert (repo / "moved.txt").exists()


async def test_tracked_files_that_the_export_leaves_out_unasked_are_named(run, repo):
    commit(repo, dict.fromkeys(("src/build/steps.py", "dist/kept.js", "docs/build/unwanted.md"), "x\n"))
    flags = {"export_workspace": "state.tar", "workspace_retain": ["dist"], "workspace_exclude": ["docs"]}
    record = await run("mkdir build; touch build/output", **flags)
    assert "that Git tracks: src/build/steps.py. --workspace-retain" in record["warnings"][-1]


async def test_exported_names_that_are_not_utf8_stay_apart(run, tmp_path):
    script = """cd /sandbox/output; echo 1 >"$(printf 'caf\\351')"; echo 2 >"$(printf 'caf\\352')" """
    record = await run(script, export=["/sandbox/output"])
    assert [(tmp_path / "run" / each["path"]).read_text() for each in record["exports"]] == ["1\n", "2\n"]
