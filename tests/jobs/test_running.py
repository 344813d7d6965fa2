"""What `plan`, `test` and `review` do with their flags, on a real server in a real sandbox."""

import json
import os
import shlex
import signal
from xml.etree import ElementTree

import pytest

from ghostlab_formats.parsing.reader import read_data
from support.jobs import (
    call_case,
    conversation_case,
    latest,
    read_json,
    statuses,
    write_json,
    write_plan,
    write_spec,
)
from support.targets import server_command

GOOD, EDGE = call_case("good", "get_depot"), call_case("edgy", "list_parcels", suite="edge")
BAD = call_case("bad", "get_parcel", suite="regression", parcel_id="absent")
BUILTIN = [{"id": "aut", "kind": "builtin"}]


def scripted_host(folder, host_id, reply):
    turn = {"calls": [{"tool": "get_depot"}], "reply": reply}
    write_json(folder / f"{host_id}.json", {"kind": "script", "turns": [turn]})
    return {"id": host_id, "kind": "script", "config_ref": f"{host_id}.json"}


def test_curation_survives_a_new_discovery_and_steers_the_run(ghostlab, tmp_path):
    write_spec(tmp_path)
    assert [ghostlab(step).code for step in ("discover", "plan")] == [0, 0]
    ghostlab("plan", "--approve", "smoke-discovery", "smoke-call-get-depot", "--reject")
    assert [ghostlab(step).code for step in ("discover", "plan", "test")] == [0, 0, 0]
    assert statuses(tmp_path) == {"smoke-discovery": "pass", "smoke-call-get-depot": "pass"}
    spec = read_data(tmp_path / "ghostlab.yaml")
    assert spec["test_plan"]["cases"] == len(read_data(tmp_path / "test-plan.yaml")["cases"])
    assert (tmp_path / spec["capabilities"]["generated_from"]).parent == latest(tmp_path, "discover")
    assert ghostlab("plan", "--require-semantic").code == 1


@pytest.mark.parametrize(
    ("flags", "code", "cases", "attempts"),
    [
        ([], 0, {"good"}, 1),
        (["--profile", "smoke", "--strict"], 1, {"good", "edgy", "bad"}, 1),
        (["--profile", "release"], 1, {"good", "edgy", "bad"}, 3),
        (["--profile", "release", "--no-strict", "--repeat", 2, "--suite", "regression,edge"], 0, {"edgy", "bad"}, 2),
        (["--case", "bad", "--strict"], 1, {"bad"}, 1),
        (["--approved-only", "--strict"], 1, set(), 1),
        (["--require-semantic"], 1, {"good"}, 1),
    ],
)
def test_flags_beat_the_profile_and_the_profile_beats_the_spec(ghostlab, tmp_path, flags, code, cases, attempts):
    write_spec(tmp_path, test={"suites": ["smoke"]})
    write_plan(tmp_path, [GOOD, EDGE, BAD])

    ended = ghostlab("test", "--json", *flags)

    rows = json.loads(ended.out)["results"]
    assert (ended.code, {row["case"] for row in rows}, len(rows)) == (code, cases, len(cases) * attempts)


def test_repeats_tell_flaky_from_broken(ghostlab, tmp_path):
    depot = server_command("depot")
    every_other_start = 'if rm down; then exec "$@" always_down; else touch down; exec "$@"; fi'
    write_spec(tmp_path, ["sh", "-c", every_other_start, "sh", *depot], sandbox={"backend": "local"})
    write_plan(tmp_path, [GOOD, EDGE, BAD])

    ghostlab("test", "--repeat", 2)

    variance = read_json(latest(tmp_path, "test") / "variance.json")
    assert (variance["flaky_cases"], variance["broken_cases"]) == (["good@direct-mcp"], ["bad@direct-mcp"])


def test_each_conversation_runs_on_each_host_after_a_reset(ghostlab, tmp_path):
    hosts = [scripted_host(tmp_path, "honest", "{result}"), scripted_host(tmp_path, "vague", "Somewhere.")]
    write_spec(tmp_path, hosts=hosts, setup={"reset": [{"command": "sh -c 'echo >> resets'"}]})
    write_plan(tmp_path, [conversation_case("where", expected_outcome={"must_include": ["North Quay"]})])

    rows = json.loads(ghostlab("test", "--json", "--require-semantic").out)["results"]

    assert {row["host"]: row["status"] for row in rows} == {"honest": "pass", "vague": "fail"}
    assert (tmp_path / "resets").read_text() == "\n\n"
    assert (latest(tmp_path, "test") / rows[1]["artifacts"]["run_dir"] / "verdict.json").exists()
    assert ghostlab("test", "--hosts", "honest", "--skip-setup", "--strict").code == 0
    assert (tmp_path / "resets").read_text() == "\n\n"
    assert "would undo" in ghostlab("test", "--concurrency", 2).err


def test_a_reset_that_fails_is_not_the_targets_fault(ghostlab, tmp_path):
    write_spec(tmp_path, hosts=[scripted_host(tmp_path, "aut", "Hi")], setup={"reset": [{"command": "false"}]})
    write_plan(tmp_path, [conversation_case("hello")])
    assert ghostlab("test").code == 1
    assert statuses(tmp_path) == {"hello": "harness_error"}


@pytest.mark.parametrize("limit", ["--max-tokens", "--max-cost"])
def test_a_budget_stops_the_run_and_resume_finishes_it(ghostlab, model, tmp_path, limit):
    os.environ["GHOSTLAB_MODEL_PRICES"] = "scripted=1000000/1000000"
    write_spec(tmp_path, hosts=BUILTIN)
    write_plan(tmp_path, [BAD, conversation_case("first"), conversation_case("second")])
    flags = ["--model", "openai:scripted", "--no-judge", "--concurrency", 1]

    ghostlab("test", *flags, limit, 1)
    stopped = read_json(latest(tmp_path, "test") / "results.json")
    assert stopped["results"][-1]["skip_reason"] == "stopped"
    assert stopped["usage"]["total"]["requests"] == len(model.requests) > 0

    resumed = ghostlab("test", *flags, "--resume")
    assert statuses(tmp_path) == {"bad": "fail", "first": "ungraded", "second": "ungraded"}
    assert "FAIL" not in resumed.out
    assert len(list(tmp_path.glob(".ghostlab/test/*"))) == 1


def test_resume_keeps_no_result_of_a_case_that_was_edited(ghostlab, tmp_path):
    write_spec(tmp_path)
    write_plan(tmp_path, [call_case("one", "get_parcel", parcel_id="PX41")])
    ghostlab("test")
    write_plan(tmp_path, [call_case("one", "get_parcel", parcel_id="absent")])
    assert "a new one starts" in ghostlab("test", "--resume").err
    assert statuses(tmp_path) == {"one": "fail"}


def test_resume_keeps_no_result_of_a_runner_that_was_edited(ghostlab, tmp_path):
    write_spec(tmp_path, hosts=[scripted_host(tmp_path, "aut", "Somewhere.")])
    write_plan(tmp_path, [conversation_case("where", expected_outcome={"must_include": ["North Quay"]})])
    ghostlab("test")
    assert "keeping 1 result" in ghostlab("test", "--resume", "--timeout", 90).out
    scripted_host(tmp_path, "aut", "{result}")
    assert "a new one starts" in ghostlab("test", "--resume").err
    assert statuses(tmp_path) == {"where": "pass"}


def test_review_does_not_take_an_older_pass_for_a_run_that_failed_to_start(ghostlab, tmp_path):
    write_spec(tmp_path, setup={"commands": [{"id": "seed", "command": "mkdir once"}]}, review={})
    write_plan(tmp_path, [GOOD])
    assert [ghostlab("test").code, ghostlab("review", "--strict").code] == [0, 0]
    passed = latest(tmp_path, "test")

    assert "setup command 'seed' failed" in ghostlab("test").err

    assert json.loads(ghostlab("review", "--json").out)["verdict"] == "inconclusive"
    assert ghostlab("review", "--strict", "--results", passed).code == 0


def test_a_tool_that_the_contract_or_the_plan_does_not_know_keeps_the_verdict_from_ready(ghostlab, tmp_path):
    def verdict_and_reason():
        readiness = json.loads(ghostlab("review", "--json").out)
        return readiness["verdict"], readiness["reasons"][0].partition(".")[0]

    write_spec(tmp_path)
    assert [ghostlab(step).code for step in ("discover", "plan", "test")] == [0, 0, 0]
    assert ghostlab("review", "--strict").code == 0
    write_spec(tmp_path, server_command("depot", shelves=1))
    ghostlab("test", "--suite", "smoke")
    assert verdict_and_reason() == ("inconclusive", "The contract is older than the tools get_shelf_0")

    ghostlab("discover")
    with pytest.warns(UserWarning, match="older than the tools get_shelf_0"):
        assert verdict_and_reason() == ("inconclusive", "The plan is older than the tools get_shelf_0")


def test_results_do_not_vouch_for_a_schema_that_has_changed_since(ghostlab, tmp_path):
    def discover(description, **properties):
        schema = {"type": "object", "properties": properties}
        tool = {"name": "get_note", "description": description, "inputSchema": schema}
        write_spec(tmp_path, server_command("depot", extra_tool=tool))
        assert ghostlab("discover").code == 0

    def reasons():
        return " ".join(json.loads(ghostlab("review", "--json").out)["reasons"])

    discover("Reads the note.")
    assert [ghostlab("plan").code, ghostlab("test", "--suite", "smoke").code] == [0, 0]
    discover("Reads the note of the day.")
    assert "schemas have changed" not in reasons()
    discover("Reads the note of the day.", day={"type": "string"})
    assert "schemas have changed" in reasons()
    assert ghostlab("test", "--suite", "smoke").code == 0
    assert "schemas have changed" not in reasons()


@pytest.mark.parametrize(("flags", "is_probed"), [([], True), (["--skip-apps"], False)])
def test_discover_fetches_widgets_unless_told_not_to(ghostlab, tmp_path, flags, is_probed):
    write_spec(tmp_path, server_command("widgets", "blank"))
    assert ghostlab("discover", *flags).code == 0
    assert (latest(tmp_path, "discover") / "apps-probe.json").exists() == is_probed


def test_review_judges_a_run_by_the_plan_that_it_ran(ghostlab, tmp_path):
    write_spec(tmp_path, review={})
    write_plan(tmp_path, [GOOD])
    (tmp_path / "test-plan.yaml").rename("short.yaml")
    write_plan(tmp_path, [GOOD, EDGE])
    ghostlab("test", "--plan", "short.yaml")
    assert ghostlab("review", "--strict").code == 0


def test_a_baseline_turns_the_gate_green_and_ci_gets_its_files(ghostlab, tmp_path):
    nameless = {"name": "get_note", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
    command = server_command("depot", extra_tool=nameless)
    check = ["check", "--suite", "smoke", "--junit", "ci/junit.xml", "--sarif", "ci/lab.sarif", "--summary", "ci/a.md"]
    write_spec(tmp_path, command)

    assert [ghostlab(*check).code, ghostlab("discover").code, ghostlab("discover", "--strict").code] == [1, 0, 1]
    assert ElementTree.parse("ci/junit.xml").findall(".//failure")
    assert "missing_tool_description" in {
        each["ruleId"] for each in read_json(tmp_path / "ci/lab.sarif")["runs"][0]["results"]
    }
    assert "not-ready" in (tmp_path / "ci/a.md").read_text().lower().replace("not ready", "not-ready")

    accepted = {"kind": "missing_tool_description", "in": "tool:get_note", "reason": "Goes away in 2.0"}
    write_spec(tmp_path, command, review={"gates": {"no_tool_schema_errors": True}, "baseline": [accepted]})
    assert [ghostlab(*check, "--waive", "*").code, ghostlab("discover", "--strict").code] == [0, 0]
    assert not ElementTree.parse("ci/junit.xml").findall(".//failure")


def test_fixtures_mutate_only_when_approved_and_are_followed_by_a_reset(ghostlab, tmp_path):
    setup = {
        "fixtures": [{"tool": "create_parcel", "arguments": {"town": "Oulu"}}],
        "reset": [{"command": "touch was-reset"}],
        "teardown": [{"id": "sweep", "command": "false"}],
    }
    write_spec(tmp_path, setup=setup, sandbox={"backend": "local"})

    def sampled(*flags):
        assert "teardown command 'sweep' failed" in ghostlab("discover", "--sample", "fixture", *flags).err
        samples = read_json(latest(tmp_path, "discover") / "samples.json")["samples"]
        return next(sample["status"] for sample in samples if sample["tool"] == "create_parcel")

    assert sampled() == "skipped"
    assert sampled("--approve-mutations") == "ok"
    record = read_json(latest(tmp_path, "discover") / "setup.json")
    assert (record["reset"][0]["ok"], record["fingerprint"]["server"]["name"]) == (True, "depot")
    assert (tmp_path / "was-reset").exists()


def test_a_run_past_the_limit_on_cases_is_refused_and_leaves_no_results(ghostlab, tmp_path):
    os.environ["GHOSTLAB_MAX_CASES"] = "5"
    write_spec(tmp_path)
    write_plan(tmp_path, [GOOD, EDGE])
    ended = ghostlab("test", "--repeat", 3)
    assert (ended.code, "6 results, and the limit is 5" in ended.err) == (2, True)
    assert not list(tmp_path.glob("**/results*"))


def test_the_command_that_a_finding_gives_shows_it_again(ghostlab, tmp_path):
    report = json.loads(
        ghostlab("check", "--json", "--suite", "edge", "--", *server_command("depot", "broken_pair")).out
    )
    (finding,) = [each for each in report["findings"] if each["severity"] == "error"]

    again = ghostlab(*shlex.split(finding["reproduce"])[1:])

    assert (again.code, list(statuses(tmp_path, "check").values())) == (1, ["fail"])


def test_inspect_writes_the_inventory(ghostlab, tmp_path):
    command = server_command("depot")
    write_json(tmp_path / "t.json", {"id": "depot", "transport": "stdio", "connection": {"command": command}})
    printed = json.loads(ghostlab("inspect", "--target", "t.json", "--output-dir", "out", "--json").out)
    (folder,) = tmp_path.glob("out/*Z-depot-inspect")
    assert read_json(folder / "inspect.json")["tools"] == printed["tools"] != []


@pytest.mark.parametrize("interrupts", [1, 2])
def test_only_a_second_interrupt_cuts_the_teardown_short_and_it_says_so(cli, tmp_path, interrupts):
    os.mkfifo(tmp_path / "gate")
    write_spec(tmp_path, setup={"teardown": [{"id": "sweep", "command": ["cp", "gate", "swept"]}]})
    with cli.start("discover") as process:
        with (tmp_path / "gate").open("w") as gate:
            process.send_signal(signal.SIGINT)
            assert "Cancelling" in process.stderr.readline()
            if interrupts == 2:
                process.send_signal(signal.SIGINT)
                assert "The teardown was cut short. These did not finish: sweep." in process.stderr.readline()
            else:
                gate.write("whole")
        assert process.wait(120) == 130
    assert interrupts == 2 or (tmp_path / "swept").read_text() == "whole"
