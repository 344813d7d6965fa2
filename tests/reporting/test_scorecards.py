import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ghostlab._internal.records.attempts import read_attempts
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.validation import InputWarning
from ghostlab_formats.scoring.attempts import Attempt
from ghostlab_reporting.attempts import score_attempts
from support.reports import save_conversation, save_summary


def scored(task, score, source=None, **fields):
    return {"task_id": task, "source_id": source, "agent_id": "a", "status": "scored", "score": score} | fields


def agent_of(records, budgets=()):
    return score_attempts([Attempt.model_validate(each) for each in records], budgets).agents["a"]


def save(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(data))


def test_a_dataset_scorecard_finds_its_runs_from_any_folder(cli, tmp_path):
    good, bad = ({"tool": "search", "status": status, "arguments": {}} for status in ("completed", "failed"))
    advice = {
        "tools": [{"name": "search", "name_clarity": 2}],
        "overall_score": 3,
        "top_recommendations": ["Rename it"],
    }
    golden = {"coverage": "1/2", "expected_outcome": {"defined": True, "passed": False}}
    judge = {"verdict": "fail", "hallucinated_tools": ["fly"]}
    runs = {
        "passes": {"calls": [good], "verdict": {"verdict": "pass", "deterministic": {"coverage": "1/1"}}},
        "partly": {"verdict": {"verdict": "partial"}, "critique": {"critique": advice}},
        "fails": {"calls": [bad], "verdict": {"verdict": "fail", "deterministic": golden, "judge": judge}},
        "unjudged": {"calls": [good, good]},
        "outage": {"status": "backend_unavailable", "verdict": {"verdict": "fail"}},
    }
    for name, run in runs.items():
        save_conversation(tmp_path / "runs" / name, **run)
    summary = save_summary(tmp_path / "runs/summary", [{"case": n, "run_dir": f"runs/{n}"} for n in [*runs, "gone"]])
    (tmp_path / "elsewhere").mkdir()
    done = cli("scorecard", "--results", summary, cwd=tmp_path / "elsewhere")
    card = json.loads((summary / "scorecard.json").read_text())
    assert (done.returncode, "1 of the run folders" in done.stderr) == (0, True)
    expected = {
        "version": "0.4.0",
        "missing_runs": 1,
        "pass_rate": 0.333,
        "coverage": {"requested": 6, "executed": 3, "ratio": 0.5},
        "avg_coverage": 0.75,
        "avg_tool_ergonomics": 3,
        "hallucinated_tools": {"fly": 1},
        "golden_mismatches": 1,
        "efficiency": {"total_calls": 4, "redundant_calls": 1, "avg_calls_per_case": 0.8},
        "weak_tools": {"search": 1},
        "recommendations": {"Rename it": 1},
    }
    assert {key: card[key] for key in expected} == expected
    assert [(tool["tool"], tool["failure_rate"]) for tool in card["per_tool"]] == [("notes/search", 0.25)]
    assert "33.3% (95% interval 6% to 79%)" in (summary / "scorecard.md").read_text()


def test_each_source_weighs_the_same():
    agent = agent_of([scored("t1", 1, "big"), scored("t1", 0.5, "big"), scored("t2", 0.25, "big"), scored("t3", 1)])
    assert {name: each.score for name, each in agent.per_source.items()} == {"big": 0.5, "t3": 1}
    assert (agent.benchmark_score, agent.per_task["t1"].seed_std) == (0.75, 0.25)
    assert (agent.benchmark_score_interval.low, agent.benchmark_score_interval.high) == (0.5, 1)


NO_NUMBER = {
    "scorer_timeout": {"status": "scorer_timeout"},
    "judge_unavailable": {"report": {"status": "judge_unavailable"}},
    "invalid_unscored_weight": {"components": [{"id": "c", "value": None, "weight": 0.21}]},
    "invalid_score": {"score": 1.5},
    "missing_score_report": {"score_report": "gone.json"},
}


@pytest.mark.parametrize("cause", NO_NUMBER)
def test_an_attempt_with_no_number_is_never_a_zero(cause):
    alone = agent_of([scored("t", 1) | NO_NUMBER[cause]])
    assert (alone.benchmark_score, alone.pass_rate, alone.errors) == (None, None, {cause: 1})


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 5), st.floats(0, 1)), min_size=1), st.randoms(use_true_random=False))
def test_neither_order_nor_failed_attempts_move_the_score(scores, dice):
    records = [scored(f"t{task}", score, f"s{task % 3}") for task, score in scores]
    mixed = records + [records[0] | fault for fault in NO_NUMBER.values()]
    dice.shuffle(mixed)
    plain, other = agent_of(records), agent_of(mixed)
    assert (other.benchmark_score, other.benchmark_score_interval) == (
        plain.benchmark_score,
        plain.benchmark_score_interval,
    )
    assert other.coverage.invalid == len(NO_NUMBER)


def test_an_attempt_over_a_budget_scores_zero_only_there():
    spent = [{"input": 50, "output": 30, "cached": 20}, {"input": 101}, None]
    agent = agent_of([scored(f"t{n}", 0.9, tokens=tokens) for n, tokens in enumerate(spent)], [("tokens", 100)])
    assert agent.budgeted_scores[0].to_data() == {
        "budget": "tokens",
        "limit": 100,
        "benchmark_score": 0.6,
        "unmeasured": 1,
    }
    assert (agent.benchmark_score, agent.usage.tokens_per_scored_attempt) == (0.9, 100.5)


def test_a_task_cannot_have_two_sources():
    with pytest.raises(UsageError, match="The task 't' has the sources 'x' and 'y'"):
        agent_of([scored("t", 1, "x"), scored("t", 1, "y")])


def test_a_score_report_is_read_beside_its_own_record(any_cli, tmp_path):
    reports = {"good": {"score_total": 0.5, "pass_threshold": 0.5}, "invalid": {"score_total": 1, "valid": False}}
    for name, report in reports.items():
        save(
            tmp_path / f"attempts/{name}/attempt.json",
            {"task_id": name, "agent_id": "a", "score_report": "report.json"},
        )
        save(tmp_path / f"attempts/{name}/report.json", {"status": "scored"} | report)
    flags = [
        "--attempts",
        "attempts",
        "--attempts",
        "attempts/good",
        "--output-dir",
        "out",
        "--wall-time-budget-ms",
        "9",
    ]
    assert any_cli("scorecard", *flags).returncode == 0
    card = json.loads((tmp_path / "out/benchmark-scorecard.json").read_text())
    agent = card["agents"]["a"]
    assert (card["attempts"], agent["benchmark_score"], agent["pass_rate"]) == (2, 0.5, 1)
    assert agent["errors"] == {"invalid_unscored_weight": 1}
    assert "| a | 0.500 |" in (tmp_path / "out/benchmark-scorecard.md").read_text()


def test_a_missing_report_is_not_replaced_by_that_of_another_attempt(tmp_path):
    save(tmp_path / "report.json", {"status": "scored", "score_total": 1})
    save(tmp_path / "one/attempt.json", {"score_report": "report.json"})
    with pytest.warns(InputWarning, match="score_report"):
        assert read_attempts([tmp_path])[0].report is None


def test_a_path_from_the_first_folder_never_leads_to_another_attempts_report(tmp_path):
    for name, path in {"one": "scored/report.json", "two": "scored/report.json", "old": "reports/old.json"}.items():
        save(tmp_path / name / "attempt.json", {"score_report": path})
    save(tmp_path / "one/scored/report.json", {"status": "scored", "score_total": 1})
    save(tmp_path / "one/reports/old.json", {"status": "scored", "score_total": 0.5})
    with pytest.warns(InputWarning, match="two/attempt.json: its `score_report`"):
        attempts = read_attempts([tmp_path / name for name in ("one", "two", "old")])
    assert [each.report and each.report.score_total for each in attempts] == [1, None, 0.5]


def test_attempts_behind_a_link_are_not_left_out_in_silence(tmp_path):
    for name in ("all/here", "elsewhere/seed-0"):
        save(tmp_path / name / "attempt.json", scored("t", 1))
    (tmp_path / "all/latest").symlink_to("here")
    (tmp_path / "all/linked").symlink_to("../elsewhere")
    with pytest.warns(InputWarning) as caught:
        assert len(read_attempts([tmp_path / "all"])) == 1
    assert [str(each.message).partition(":")[0] for each in caught] == [str(tmp_path / "all/linked")]
    assert len(read_attempts([tmp_path / "all", tmp_path / "all/linked"])) == 2


def test_no_count_of_tokens_is_unknown_and_not_zero(tmp_path):
    save(tmp_path / "attempt.json", scored("t", 1, tokens={}))
    agent = score_attempts(read_attempts([tmp_path]), [("tokens", 10)]).agents["a"]
    assert (agent.usage.tokens_per_scored_attempt, agent.budgeted_scores[0].unmeasured) == (None, 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([], "no attempts"),
        ({"attempts": []}, "needs a `status`"),
        ([scored("t", 1), scored("t", "high")], "record 2.*score"),
    ],
)
def test_a_bad_record_is_named(tmp_path, content, message):
    save(tmp_path / "attempts.json", content)
    with pytest.raises(UsageError, match=message):
        read_attempts([tmp_path / "attempts.json"])


@pytest.mark.parametrize(
    "flags", [[], ["--results", "x", "--attempts", "y"], ["--results", "x", "--token-budget", "5"]]
)
def test_no_flag_is_ignored(cli, flags):
    done = cli("scorecard", *flags)
    assert (done.returncode, "either --results or --attempts" in done.stderr) == (2, True)


@pytest.mark.parametrize(("change", "message"), [({"status": "Scored"}, "'Scored'"), ({"score": 85}, "0 and 1")])
def test_a_slip_that_costs_an_attempt_its_number_is_named(tmp_path, change, message):
    save(tmp_path / "attempts.json", [scored("t", 1), scored("t", 0) | change])
    with pytest.warns(InputWarning, match=f"record 2.*{message}"):
        read_attempts([tmp_path / "attempts.json"])
