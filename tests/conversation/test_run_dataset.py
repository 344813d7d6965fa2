import json
import re
import signal
import threading
from pathlib import Path

import pytest

from ghostlab_models.scripted import follow_directives
from support.commands import wait_until
from support.conversations import (
    ADD_RICE,
    PANTRY,
    PUPPET,
    SILENT,
    directive,
    saying,
    scenario,
    script,
    target,
    write,
    write_dataset,
)
from support.judges import fair_judge
from support.targets import listening, remote_target, server_command

BUILTIN = {"kind": "builtin", "model": "openai:agent"}


def says(name, opening="[[say fine]]", **changes):
    return scenario(opening, id=name, expected_outcome={"must_include": ["fine"]}, **changes)


@pytest.fixture
def flags(tmp_path):
    def flags(scenarios, agent, statuses=None):
        write_dataset(tmp_path / "data", scenarios, statuses)
        files = {"target": target(), "aut-runner": agent, "user-runner": SILENT}
        named = [f"--{flag}={write(tmp_path / f'{flag}.json', data)}" for flag, data in files.items()]
        return ["run-dataset", "--dataset=data", *named]

    return flags


def summary_in(tmp_path):
    [path] = tmp_path.glob("runs/*-kitchen-summary/results.json")
    return json.loads(path.read_text())


def statuses(tmp_path):
    return {row["case"]: row["result"]["status"] for row in summary_in(tmp_path)["results"]}


def test_evaluate_judges_each_case_and_no_state_leaks_between_them(any_cli, flags, endpoint, tmp_path):
    endpoint.script = fair_judge
    checked = {"expected_outcome": {"must_include": ["3 kg"]}, "success_criteria": ["Says the amount"]}
    scenarios = [scenario(id=name, **checked) for name in "abc"]
    done = any_cli(*flags(scenarios, script(ADD_RICE)), "--evaluate", "--model=openai:judge", env=endpoint.env)
    assert done.returncode == 0, done.stderr
    summary = summary_in(tmp_path)
    assert [(row["case"], row["persona"], row["verdict"]) for row in summary["results"]] == [
        (name, "cook", "pass") for name in "abc"
    ]
    assert all(json.loads(Path(row["run_dir"], "verdict.json").read_text())["judge"] for row in summary["results"])
    assert (summary["seed"], summary["usage"]["judge"]["requests"]) == (7, len(endpoint.requests))
    [page] = tmp_path.glob("runs/*-summary/dashboard.html")
    assert re.search(r"<b>1 of [2-9] tools worked", page.read_text())


@pytest.mark.parametrize("judge", [[], ["--evaluate"], ["--evaluate", "--model=openai:down"]])
def test_a_golden_mismatch_fails_with_the_judge_absent_or_down(cli, flags, endpoint, tmp_path, judge):
    endpoint.script = lambda _: "not a verdict"
    done = cli(*flags([says("a")], saying("wrong")), *judge, env=endpoint.env)
    [row] = summary_in(tmp_path)["results"]
    assert (done.returncode, row["verdict"], row["gates"]) == (0, "fail", ["golden_mismatch"])


def test_rejected_cases_never_run_and_the_limit_counts_what_is_left(cli, flags, tmp_path):
    command = flags([says(name) for name in "abcd"], saying("fine"), {"a": "rejected"})
    done = cli(*command, "--limit=2")
    [page] = tmp_path.glob("runs/*-summary/dashboard.html")
    assert (done.returncode, f"Dashboard: {page.relative_to(tmp_path)}" in done.stdout) == (0, True)
    assert summary_in(tmp_path)["is_subset"]
    assert statuses(tmp_path) == {"b": "pass", "c": "pass"}
    nothing = cli(*command, "--approved-only")
    assert (nothing.returncode, "no case is approved" in nothing.stderr) == (2, True)


def test_a_crash_counts_against_the_agent_and_fails_the_command(cli, flags, tmp_path):
    done = cli(*flags([says("a", "[[sh echo fine]]"), says("b", "[[die boom]]")], PUPPET))
    assert (done.returncode, statuses(tmp_path), summary_in(tmp_path)["pass_rate"]) == (
        1,
        {"a": "pass", "b": "fail"},
        0.5,
    )


def test_rate_limits_cost_coverage_not_score_and_resume_repeats_only_those(cli, flags, endpoint, tmp_path):
    scenarios = [says(f"c{n}", "[[status 429]] [[say fine]]" if n < 6 else "[[say fine]]") for n in range(10)]
    command = [*flags(scenarios, BUILTIN), "--concurrency=10"]
    assert cli(*command, env=endpoint.env).returncode == 1
    summary = summary_in(tmp_path)
    assert (summary["pass_rate"], summary["coverage"]["executed"], summary["coverage"]["ratio"]) == (1, 4, 0.4)
    endpoint.script, endpoint.requests = lambda _: "fine", []
    assert cli(*command, "--resume", env=endpoint.env).returncode == 0
    assert (len(endpoint.requests), summary_in(tmp_path)["totals"]["pass"]) == (6, 10)


def test_a_budget_stops_the_run_and_keeps_its_summary(cli, flags, endpoint, tmp_path):
    done = cli(
        *flags([says(name) for name in "abcd"], BUILTIN), "--concurrency=1", "--max-tokens=200", env=endpoint.env
    )
    assert (done.returncode, "--max-tokens" in done.stderr, len(endpoint.requests)) == (1, True, 2)
    assert list(statuses(tmp_path).values()) == ["pass", "pass", "skip", "skip"]


def test_repeats_tell_flaky_from_broken(cli, flags, endpoint, tmp_path):
    answers = iter(["fine", "no", "no", "no"])
    endpoint.script = lambda _: next(answers)
    done = cli(*flags([says("a"), says("b")], BUILTIN), "--repeat=2", "--concurrency=1", "--strict", env=endpoint.env)
    variance = summary_in(tmp_path)["variance"]
    assert (done.returncode, variance["flaky_cases"], variance["broken_cases"]) == (1, ["a"], ["b"])


def test_cases_are_in_flight_together(cli, flags, endpoint, tmp_path):
    everyone = threading.Barrier(5, timeout=120)
    endpoint.script = lambda _: f"fine, as number {everyone.wait()}"
    cli(*flags([says(name) for name in "abcde"], BUILTIN), "--concurrency=5", env=endpoint.env)
    assert set(statuses(tmp_path).values()) == {"pass"}


def test_ctrl_c_keeps_what_finished_and_resume_redoes_what_was_edited(cli, flags, endpoint, tmp_path):
    released = threading.Event()
    endpoint.script = lambda request: (
        follow_directives(request) if "slow" not in request.prompt or released.wait(120) else ""
    )
    command = [*flags([says("a"), says("b"), says("c", "slow [[say fine]]")], BUILTIN), "--concurrency=1"]
    with cli.start(*command, env=endpoint.env) as process:
        wait_until(lambda: len(endpoint.requests) == 3)
        process.send_signal(signal.SIGINT)
        assert "Kept 2 results" in process.communicate(timeout=120)[1]
    released.set()
    write(tmp_path / "data/scenarios/b.json", says("b", "[[say changed]]"))
    cli(*command, "--resume", env=endpoint.env)
    assert (len(endpoint.requests), statuses(tmp_path)) == (5, {"a": "pass", "b": "fail", "c": "pass"})


@pytest.mark.parametrize("changed", ["aut-runner", "target"])
def test_resume_keeps_results_for_another_key_and_not_for_another_variable(cli, flags, tmp_path, changed):
    agent = {"kind": "process", "command": ["echo", "wrong"]}
    command = [*flags([says("a")], agent), "--resume"]

    def resumes(mode, key):
        env = {"MODE": "${CHOSEN}", "API_KEY": key, "LOGIN": "${MY_TOKEN}", "DB": f"db://me:{key}@localhost/x"}
        write(tmp_path / f"{changed}.json", target(env=env) if changed == "target" else agent | {"env": env})
        done = cli(*command, env={"CHOSEN": mode, "MY_TOKEN": f"other-{key}"})
        assert done.returncode == 0, done.stderr
        return "keeping 1 result" in done.stdout

    tries = [("v-1.0", "first-key-1"), ("v-1.0", "second-key-2"), ("v-2.0", "second-key-2")]
    assert [resumes(*each) for each in tries] == [False, True, False]


def test_resume_keeps_no_result_that_another_parser_read(cli, flags):
    agent = {"kind": "process", "command": ["echo", "fine"]}
    assert cli(*flags([says("a")], agent | {"parser": "codex-json"}), "--strict").returncode == 1
    assert cli(*flags([says("a")], agent), "--strict", "--resume").returncode == 0


@pytest.mark.parametrize("narrower", [["--repeat=2", "--limit=1"], []])
def test_resuming_a_part_of_a_run_leaves_the_whole_in_place(cli, flags, tmp_path, narrower):
    command = flags([says("a"), says("b")], saying("wrong"))
    cli(*command, "--repeat=2")
    whole = summary_in(tmp_path)
    assert cli(*command, "--resume", *narrower).returncode == 0
    earlier, later = (json.loads(path.read_text()) for path in sorted(tmp_path.glob("runs/*-summary/results.json")))
    assert (earlier, len(later["results"])) == (whole, 2)
    assert {row["run_dir"] for row in later["results"]} < {row["run_dir"] for row in whole["results"]}


def test_a_remote_server_is_used_and_its_results_stand_for_no_other(cli, flags, tmp_path):
    lend = {"tool": "lend", "arguments": {"title": "Emma"}}
    command = flags([scenario(expected_outcome={"must_include": ["Loan 1 is Emma"]})], script(lend))
    command = [*command, "--allow-tool=lend"]
    with listening(server_command("sdk_library", "streamable-http")) as origin:
        write(tmp_path / "target.json", remote_target(f"{origin}/mcp").to_data())
        assert cli(*command, "--strict").returncode == 0
        write(tmp_path / "target.json", remote_target(f"{origin}/elsewhere").to_data())
        resumed = cli(*command, "--strict", "--resume")
    assert (resumed.returncode, "a new one starts" in resumed.stderr) == (1, True)


def test_a_conversation_that_nothing_graded_is_completed_and_no_pass(cli, flags, tmp_path):
    command = flags([scenario()], saying(""))
    done, summary = cli(*command), summary_in(tmp_path)
    assert (done.returncode, "1 ungraded." in done.stdout, "Pass rate" in done.stdout) == (0, True, False)
    assert (summary["pass_rate"], summary["results"][0]["status"]) == (None, "completed")
    assert cli(*command, "--strict").returncode == 1


def test_resuming_a_finished_pass_holds_the_conversations_again(cli, flags, tmp_path):
    command = [*flags([says("a")], saying("fine")), "--resume"]
    assert ["has finished, so a new one starts" in cli(*command).stderr for _ in range(2)] == [False, True]
    assert len(list(tmp_path.glob("runs/*-a"))) == 2


def test_a_blank_assertion_is_warned_of_and_earns_no_pass(cli, flags):
    done = cli(*flags([scenario(expected_outcome={"must_include": [""]})], saying("Fine.")), "--strict")
    assert (done.returncode, "nothing graded it" in done.stderr) == (1, True)
    assert "`must_include` is blank" in done.stdout


def test_a_crash_of_the_server_fails_a_strict_run_however_well_the_agent_coped(cli, flags, tmp_path):
    source = Path(PANTRY[1]).read_text().replace("    item, kilos =", "    sys.exit(1)\n    item, kilos =")
    (tmp_path / "crash.py").write_text(source)
    command = flags([says("a")], script(ADD_RICE, reply="fine"))
    write(tmp_path / "target.json", target([PANTRY[0], tmp_path / "crash.py"]))
    done = cli(*command, "--strict")
    [row] = summary_in(tmp_path)["results"]
    assert (row["verdict"], done.returncode, "The server exited" in done.stderr) == ("pass", 1, True)
    assert "The server crashed in stock_add" in cli("evaluate", "--run", row["run_dir"]).stderr
    [summary] = tmp_path.glob("runs/*-summary")
    card = json.loads(cli("scorecard", "--results", summary, "--json").stdout)
    assert (card["pass_rate"], card["coverage"]["executed"]) == (0, 1)


def test_a_jobs_reset_runs_before_each_case(cli, tmp_path):
    reset = {"type": "command", "command": ["sh", "-c", "echo reset >> log"]}
    spec = {"id": "k", "target": target(), "agent": {"runner": PUPPET}, "setup": {"reset": [reset]}}
    write(tmp_path / "jobs/k/job.yaml", spec | {"test": {"user_runner": SILENT}})
    write_dataset(tmp_path / "data", [scenario(directive(ADD_RICE), id=name) for name in "ab"])
    done = cli("run-dataset", "--job=k", "--dataset=data")
    assert (done.returncode, (tmp_path / "log").read_text()) == (0, "reset\nreset\n"), done.stderr
    assert cli("run-dataset", "--job=k", "--dataset=data", "--concurrency=2").returncode == 2
