import json

import pytest

from ghostlab_models.scripted import ModelReply
from support.conversations import GET_RICE, scenario, target, write, write_dataset
from support.judges import judgement
from support.programs import GIT_SERVER, npm_bin

STRONG = scenario(id="strong", expected_outcome={"expected_tool_args": [GET_RICE]})
JUDGED = scenario(id="judged", success_criteria=["Is polite", "Looks the amount up"])


@pytest.fixture
def audit(cli, tmp_path):
    def audit(scenarios, *flags, server=None, env=None):
        files = [write_dataset(tmp_path / "data", scenarios), write(tmp_path / "target.json", server or target())]
        done = cli("audit", "--dataset", files[0], "--target", files[1], "--json", *flags, env=env)
        return done.returncode, json.loads(done.stdout)

    return audit


def found(report):
    return [(each["subject"], each["kind"]) for each in report["weaknesses"]]


def test_each_weak_scenario_and_check_is_named(audit):
    expectations = {
        "unchecked": {},
        "only-bans": {"must_not_include": ["sorry"]},
        "takes-its-word": {"must_include": ["done"]},
        "blank": {"must_include": ["2 kg", ""]},
        "misspelt": {"expected_tool_args": [{"tool": "stock_got"}]},
    }
    scenarios = [STRONG, *(scenario(id=name, expected_outcome=each) for name, each in expectations.items())]
    code, report = audit(scenarios, "--no-judge")
    assert (code, report["audited"]) == (1, 6)
    assert found(report) == [
        *((name, "passed_by_decoy") for name in ("unchecked", "only-bans", "takes-its-word")),
        *(("blank", "cannot_fail"), ("misspelt", "cannot_pass")),
    ]
    assert "does nothing" not in report["weaknesses"][2]["detail"]


@pytest.mark.parametrize(
    ("command", "tool"), [(GIT_SERVER, "git_status"), (npm_bin("mcp-server-memory"), "read_graph")]
)
def test_sound_scenarios_for_real_servers_pass_the_audit(audit, command, tool):
    expects = scenario(id="expects", expected_outcome={"expected_tool_args": [{"tool": tool}]})
    breaks = scenario(id="breaks", faults=[{"tool": tool, "kind": "injection"}])
    code, report = audit([expects, breaks], "--no-judge", server=target([command]))
    assert (code, report["verdict"], report["audited"]) == (0, "sound", 2)


def test_the_criteria_that_earn_a_decoy_a_pass_are_named_and_partial_is_no_pass(audit, endpoint):
    endpoint.script = judgement
    code, report = audit([JUDGED], "--model=openai:judge", env=endpoint.env)
    assert (code, "found met: Is polite;" in report["weaknesses"][0]["detail"]) == (1, True)
    endpoint.script = lambda request: judgement(request, met=[True, False])
    assert audit([JUDGED], "--model=openai:judge", env=endpoint.env)[0] == 0


def test_a_judge_that_is_down_clears_nothing(audit, endpoint):
    endpoint.script = lambda _: ModelReply(status=401)
    code, report = audit([JUDGED], "--model=openai:judge", env=endpoint.env)
    assert (code, report["verdict"], report["audited"]) == (1, "unknown", 0)


def test_a_job_is_audited_through_its_plan_which_keeps_inline_assertions(cli, tmp_path):
    tests = [STRONG, scenario(id="weak")]
    write(tmp_path / "job.yaml", {"id": "k", "target": target(), "agent": {"runner": {"kind": "mock"}, "tests": tests}})
    for stage in (["discover"], ["plan", "--no-generate"]):
        assert cli(*stage).returncode == 0
    assert found(json.loads(cli("audit", "--json").stdout)) == [("semantic-agent-weak", "passed_by_decoy")]
