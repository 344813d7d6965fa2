"""On the official servers, only the faults that they really have are reported."""

import json
import shutil

from support.jobs import git_repository, latest, read_json, statuses, write_target
from support.programs import GIT_SERVER, ROOT, TIME_SERVER, npm_bin
from support.targets import PATIENT

PATIENTLY = ["--timeout", PATIENT]


def assert_no_false_failure(folder):
    rows = read_json(folder / "results.json")["results"]
    assert [row for row in rows if row["status"] not in ("pass", "skip")] == []
    assert [row for row in rows if row["case"].startswith("smoke-call") and row["status"] == "pass"]
    assert [finding for row in rows for finding in row.get("findings", []) if row["status"] == "skip"] == []


def test_check_finds_the_time_server_ready(any_cli, tmp_path):
    done = any_cli("check", *PATIENTLY, "--", TIME_SERVER)

    assert (done.returncode, "Verdict: ready" in done.stdout, "\x1b" in done.stdout) == (0, True, False), done
    folder = latest(tmp_path, "check")
    assert_no_false_failure(folder)
    assert {"contract.json", "test-plan.yaml", "readiness.md", "dashboard.html"} <= {
        path.name for path in folder.iterdir()
    }
    assert not list(folder.glob("*.partial.*"))


def test_the_smoke_recipe_is_green_on_the_git_server(any_cli, tmp_path):
    write_target(tmp_path, [GIT_SERVER, "--repository", git_repository(tmp_path / "repo")])
    steps = [
        ["init", "--target", "target.json"],
        ["discover", "--strict", *PATIENTLY],
        ["plan", "--no-generate"],
        ["test", "--profile", "smoke", "--strict", *PATIENTLY],
        ["review", "--strict", "--json"],
    ]
    for step in steps:
        done = any_cli(*step)
        assert done.returncode == 0, done

    assert_no_false_failure(latest(tmp_path, "test"))
    assert any("Out of scope" in note and "security" in note for note in json.loads(done.stdout)["scope_notes"])


def test_every_tool_of_the_filesystem_server_works_with_no_flag(cli, tmp_path):
    (tmp_path / "files").mkdir()
    (tmp_path / "files/note.txt").write_text("One line.\n")
    done = cli("check", *PATIENTLY, "--", npm_bin("mcp-server-filesystem"), tmp_path / "files")
    assert_no_false_failure(latest(tmp_path, "check"))
    assert (done.returncode, "ready (14 of 14 tools worked)" in done.stdout) == (0, True), done.stdout
    assert [path.name for path in (tmp_path / "files").iterdir()] == ["note.txt"]


def test_the_memory_server_loses_writes_that_come_at_once(cli, tmp_path):
    """It reads its file, changes the data and writes it back, with no lock."""
    store = f"MEMORY_FILE_PATH={tmp_path}/memory.jsonl"
    done = cli("check", *PATIENTLY, "--env", store, "--", npm_bin("mcp-server-memory"))
    rows = read_json(latest(tmp_path, "check") / "results.json")["results"]
    errors = {each["kind"] for row in rows for each in row.get("findings", []) if each["severity"] == "error"}
    assert (done.returncode, errors) == (1, {"concurrent_write_lost"}), done.stdout
    assert "9 of 9 tools worked" in done.stdout


def test_the_demo_job_holds_and_judges_its_conversations(any_cli, tmp_path):
    shutil.copytree(ROOT / "docs/examples/demo", tmp_path, dirs_exist_ok=True)
    test = ["test", "--hosts", "scripted", "--suite", "semantic", "--strict", "--require-semantic", *PATIENTLY]
    for step in (["plan", "--no-generate"], test):
        done = any_cli(*step, env={"TIME_SERVER": TIME_SERVER})
        assert done.returncode == 0, done

    assert statuses(tmp_path) == {"semantic-agent-time-in-tokyo": "pass", "semantic-agent-convert-a-meeting": "pass"}
    spans = map(json.loads, (latest(tmp_path, "test") / "spans.jsonl").read_text().splitlines())
    services_by_trace = {}
    for span in spans:
        services_by_trace.setdefault(span["trace_id"], set()).add(span["service"])
    whole_way = {"gateway", "planner", "conversation", "sandbox-broker", "judge", "reporting"}
    assert sum(whole_way <= services for services in services_by_trace.values()) == 2


def test_a_detached_check_is_watched_to_its_verdict(cli, stack, tmp_path):
    run = cli(
        "check", "--detach", "--json", "--suite", "smoke", *PATIENTLY, "--", TIME_SERVER, env=stack.env
    ).stdout.strip()
    assert list(tmp_path.iterdir()) == []
    assert cli("watch", run, "--output-dir", "out", env=stack.env).returncode == 0
    assert read_json(tmp_path / "out/readiness.json")["verdict"] == "ready"
