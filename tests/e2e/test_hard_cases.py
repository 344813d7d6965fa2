"""Servers that misbehave, files as users save them, and runs that are interrupted."""

import json
import signal
import sys
import uuid

import pytest

import ghostlab
from ghostlab_formats.parsing.reader import read_data
from support.commands import wait_until
from support.jobs import (
    call_case,
    latest,
    processes_with,
    read_json,
    statuses,
    write_plan,
    write_spec,
)
from support.targets import PATIENT, listening, server_command

PATIENTLY = ["--timeout", PATIENT]


def reader(name, **more):
    return {"name": name, "description": "Reads one record of the store.", "inputSchema": {"type": "object"}} | more


def offering(*tools):
    return server_command("frames", pages={"first": {"result": {"tools": list(tools)}}})


def test_a_crash_fails_only_its_own_case_and_a_full_stderr_blocks_nothing(any_cli, tmp_path):
    write_spec(
        tmp_path, offering(*(reader(name, annotations={"readOnlyHint": True}) for name in ("log", "exit", "pid")))
    )
    write_plan(
        tmp_path, [call_case("chatty", "log", lines=100_000), call_case("crash", "exit"), call_case("after", "pid")]
    )

    assert any_cli("test", "--strict").returncode == 1

    assert statuses(tmp_path) == {"chatty": "pass", "crash": "error", "after": "pass"}
    assert "the last words" in (latest(tmp_path, "test") / "results.json").read_text()


def test_a_missing_sandbox_is_not_held_against_the_target(cli, tmp_path):
    write_spec(tmp_path, review={"gates": {"min_pass_rate": 0.9}})
    write_plan(tmp_path, [call_case("one", "get_depot")])

    done = cli("test", env={"PATH": "/nonexistent"})

    assert (done.returncode, "bubblewrap" in done.stderr) == (1, True), done
    assert statuses(tmp_path) == {"one": "harness_error"}
    assert json.loads(cli("review", "--json").stdout)["verdict"] == "inconclusive"


def test_an_error_on_the_second_page_of_tools_is_reported(cli):
    first = {"result": {"tools": [reader("get_a")], "nextCursor": "two"}}
    pages = {"first": first, "two": {"error": {"code": -32603, "message": "shelf two is lost"}}}
    done = cli("check", "--suite", "smoke", *PATIENTLY, "--", *server_command("frames", pages=pages))
    assert (done.returncode, "shelf two is lost" in done.stdout) == (1, True), done


@pytest.mark.parametrize("annotations", [{}, {"readOnlyHint": True}])
def test_drop_view_is_never_called_unasked(cli, tmp_path, annotations):
    command = server_command("depot", "journal=calls", extra_tool=reader("drop_view", annotations=annotations))
    write_spec(tmp_path, command, sandbox={"backend": "local"})

    findings = json.loads(cli("discover", "--sample", "safe", "--json").stdout)["findings"]
    cli("check", "--suite", "smoke,security")

    called = {json.loads(line)[0] for line in (tmp_path / "calls").read_text().splitlines()}
    assert ("get_depot" in called, "drop_view" in called) == (True, False)
    assert [finding for finding in findings if finding["in"] == "tool:drop_view" and finding["severity"] != "info"]


def test_a_vs_code_file_keeps_its_cwd_and_its_secret_and_the_spec_its_comments(any_cli, tmp_path):
    secret, (program, script) = "sk-depot-93f1c07a", server_command("depot")
    (tmp_path / "server").mkdir()
    (tmp_path / "server/start.sh").write_text(f'echo "key $DEPOT_KEY" >&2; exec {program} "$@"')
    entry = {"command": "sh", "args": ["start.sh", script], "cwd": "server", "env": {"DEPOT_KEY": "${DEPOT_KEY}"}}
    entry["args"] += ["shows_region", f"extra_tool={json.dumps(reader('get-depot'))}"]
    entry["env"] |= {"DEPOT_REGION": "${DEPOT_KEY}", "PYTHON": program}
    (tmp_path / "mcp.json").write_text(f'\ufeff{{ // Ours\r\n"servers": {{"depot": {json.dumps(entry)},}}}}')
    assert any_cli("init", "--target", "mcp.json").returncode == 0
    spec = tmp_path / "ghostlab.yaml"
    spec.write_text(f"# Ask logistics first.\n{spec.read_text()}# The end.\n")

    steps = [["discover", "--sample", "safe", *PATIENTLY], ["plan"], ["test", "--suite", "smoke", *PATIENTLY]]
    runs = [any_cli(*step, env={"DEPOT_KEY": secret}) for step in steps]

    assert [done.returncode for done in runs] == [0, 0, 0], runs
    assert "${DEPOT_KEY}" in (latest(tmp_path, "discover") / "samples.json").read_text()
    assert [path for path in tmp_path.rglob("*") if path.is_file() and secret.encode() in path.read_bytes()] == []
    assert secret not in "".join(done.stdout + done.stderr for done in runs)
    assert ("# Ask logistics first." in spec.read_text(), "# The end." in spec.read_text()) == (True, True)


def test_a_secret_that_comes_back_as_a_number_is_in_no_file_and_breaks_none(cli, tmp_path):
    schema = {"type": "object", "properties": {"pin": {"type": "integer", "default": 48213377}}}
    server = offering(reader("get_pin", inputSchema=schema))

    done = cli("check", "--env=DEPOT_KEY", *PATIENTLY, "--", *server, env={"DEPOT_KEY": "48213377"})

    files = [path for path in (tmp_path / ".ghostlab").rglob("*") if path.is_file()]
    assert [path for path in files if b"48213377" in path.read_bytes()] == []
    documents = {path.name: read_json(path) for path in files if path.suffix == ".json"}
    assert documents["inspect.json"]["tools"][-1]["inputSchema"]["properties"]["pin"]["default"] == "${DEPOT_KEY}"
    assert "secret_leaked" in done.stdout


def test_a_secret_that_comes_back_as_a_number_is_in_no_event(tmp_path, monkeypatch):
    schema = {"type": "object", "properties": {"pin": {"type": "integer", "default": 48213377}}}
    command, *args = map(str, offering(reader("get_pin", inputSchema=schema)))
    connection = {"command": command, "args": args, "env": {"DEPOT_KEY": "${DEPOT_KEY}"}}
    write_spec(tmp_path, target={"transport": "stdio", "connection": connection})
    monkeypatch.setenv("DEPOT_KEY", "48213377")
    events = []
    ghostlab.discover(spec=tmp_path / "ghostlab.yaml", on_event=events.append)
    assert '"default": "${DEPOT_KEY}"' in json.dumps(events[-1].document)
    assert not any("48213377" in event.to_json() for event in events)


def test_similar_and_non_latin_names_get_cases_of_their_own(cli, tmp_path):
    names = ["get_a", "get-a", "查询", "搜索"]
    tools = [reader(name, annotations={"readOnlyHint": True}) for name in names]
    cli("check", "--suite", "smoke", *PATIENTLY, "--", *offering(*tools))
    cases = read_data(latest(tmp_path, "check") / "test-plan.yaml")["cases"]
    called = {case["id"]: case["execution"]["tool"] for case in cases if case["id"].startswith("smoke-call")}
    assert sorted(called.values()) == sorted(names)
    assert set(called) <= set(statuses(tmp_path, "check"))


def test_the_limit_for_a_request_does_not_limit_the_start(cli, tmp_path):
    slow = ["-c", 'sleep 2; exec "$@"', "sh", *offering(reader("pid", annotations={"readOnlyHint": True}))]
    (tmp_path / "slow.json").write_text(json.dumps({"mcpServers": {"slow": {"command": "sh", "args": slow}}}))
    inspect = ["inspect", "--target", "slow.json", "--sandbox", "local"]

    patient, hasty = cli(*inspect, "--timeout", 1.9), cli(*inspect, "--startup-timeout", 0.5)

    assert (patient.returncode, "Tools: pid" in patient.stdout) == (0, True), patient
    assert (hasty.returncode, "within 0.5 s" in hasty.stderr, "--startup-timeout" in hasty.stderr) == (1, True, True)


@pytest.mark.parametrize(
    "behaviour",
    [
        "time.sleep(600)",
        "[print('noise') for _ in iter(int, 1)]",
        "[os.write(1, b'x' * 65536) for _ in iter(int, 1)]",
        "1 / 0",
    ],
    ids=["hang", "flood", "endless-line", "crash"],
)
@pytest.mark.parametrize("sandbox", ["auto", "local"])
def test_a_server_that_never_answers_gets_a_verdict_and_leaves_no_process(cli, tmp_path, behaviour, sandbox):
    marker = uuid.uuid4().hex
    source = f"import os, time\nif not os.fork(): time.sleep(600)\n{behaviour}"

    flags = ["--sandbox", sandbox, "--startup-timeout", 1, "--junit", "j.xml"]
    done = cli("check", *flags, "--", sys.executable, "-c", source, marker, fork=False)

    assert (done.returncode, "Verdict: not-ready" in done.stdout, done.stderr) == (1, True, "")
    assert "<error" in (tmp_path / "j.xml").read_text()
    wait_until(lambda: not processes_with(marker))


def test_a_missing_program_is_named(any_cli):
    done = any_cli("check", "--", "no-such-server")
    assert (done.returncode, "no-such-server" in done.stderr, done.stderr.count("\n")) == (2, True, 1), done


def test_a_url_is_checked_with_its_header(cli):
    tools = {"first": {"result": {"tools": [reader("get_a", annotations={"readOnlyHint": True})]}}}
    with listening(server_command("frames", "--http", key="open-sesame", pages=tools)) as origin:
        check = ["check", f"{origin}/mcp", "--suite", "smoke", *PATIENTLY]
        with_key, without = cli(*check, "--header", "X-Key: ${KEY}", env={"KEY": "open-sesame"}), cli(*check)
    assert with_key.returncode == 0, with_key
    assert (without.returncode > 0, "401" in without.stdout + without.stderr) == (True, True)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_keeps_what_finished_and_resumes(any_cli, tmp_path, stop):
    marker = uuid.uuid4().hex
    tools = [reader(name, annotations={"readOnlyHint": True}) for name in ("pid", "sleep")]
    # The server answers at once after the file `go` appears.
    (tmp_path / "start.sh").write_text('if [ -e go ]; then sed -u "s/600/0/" | "$@"; else exec "$@"; fi')
    command = ["sh", "start.sh", *offering(*tools), marker]
    write_spec(tmp_path, command, sandbox={"backend": "local"}, setup={"teardown": [{"command": "touch torn-down"}]})
    write_plan(tmp_path, [call_case("quick", "pid"), call_case("slow", "sleep", seconds=600)])

    with any_cli.start("test") as running:
        assert "pass  quick" in running.stdout.readline()
        running.send_signal(stop)
        _, said = running.communicate()
    if stop == signal.SIGINT:
        assert (running.returncode, "Kept 1 result" in said, (tmp_path / "torn-down").exists()) == (130, True, True)
        assert [row["case"] for row in read_json(latest(tmp_path, "test") / "results.partial.json")["results"]] == [
            "quick"
        ]
        wait_until(lambda: not processes_with(marker))

    (tmp_path / "go").touch()
    resumed = any_cli("test", "--resume", "--strict")
    assert (resumed.returncode, "pass  quick" in resumed.stdout) == (0, False), resumed
    assert statuses(tmp_path) == {"quick": "pass", "slow": "pass"}
