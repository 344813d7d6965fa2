"""What the agent did counts, and not what it said."""

import json
import sys
from pathlib import Path

import pytest

from ghostlab._internal.inputs.under_test import UnderTest
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.jobs.profile import Profile
from ghostlab_judge.checks import check
from ghostlab_planner.generation.scenarios import ScenarioDraft
from support.conversations import ADD_RICE, GET_RICE, judged, scenario, script, target, write, write_dataset
from support.judges import pantry_conversation, stock_call

GET_FLOUR = {"tool": "stock_get", "arguments": {"item": "flour"}}
CLEAR_FLOUR = {"tool": "stock_clear", "arguments": {"item": "flour"}}
THREE_KILOS = GET_RICE | {"assert": [{"equals": "3 kg of rice"}]}
SAME_FLOUR = GET_FLOUR | {"assert": [{"unchanged": True}]}


def ending_in(*steps, **changes):
    return scenario(expected_outcome={"end_state": list(steps)}, **changes)


@pytest.mark.parametrize(
    ("calls", "problem"),
    [
        ([ADD_RICE], ""),
        ([], 'got "2 kg of rice"'),
        ([ADD_RICE, ADD_RICE], 'got "4 kg of rice"'),
        ([ADD_RICE, CLEAR_FLOUR], 'to stay "5 kg of flour"'),
    ],
)
async def test_the_state_decides_and_the_labs_calls_are_not_the_agents(work, calls, problem):
    row = await judged(work, script(*calls, reply="Done."), ending_in(THREE_KILOS, SAME_FLOUR))
    # Calls that all succeed do not tell a wrong call from a server that loses or mangles a write.
    owner = "undetermined" if calls else "agent"
    assert (row.status, row.owner) == (("fail", owner) if problem else ("pass", None)), row.detail
    assert problem in row.detail
    assert [call.tool for call in row.calls] == [call["tool"] for call in calls]


async def test_the_starting_state_saves_values_for_the_user_and_the_end_state(work):
    start = [ADD_RICE | {"save": {"kilos": r"(\d+)"}}]
    story = ending_in(GET_RICE | {"assert": [{"contains": "{{kilos}} kg"}]}, initial_state=start, opening="{{kilos}}?")
    row = await judged(work, script(reply="Yes."), story)
    assert (row.status, row.conversation.messages[0].content) == ("pass", "3?")


@pytest.mark.parametrize(
    ("story", "cause"),
    [
        (ending_in({"tool": "stock_gte"}), "no such tool"),
        (ending_in({"tool": "stock_get"}), "do not fit the tool"),
        (ending_in(GET_RICE, initial_state=[GET_RICE | {"arguments": {"item": "tea"}}]), "was not asked"),
        (ending_in(GET_RICE | {"save": {"a": "/a"}, "assert": [{"equals": "{{b}}"}]}), "no step saves"),
        (ending_in({"command": ["no-such-check"]}), "no-such-check"),
        (ending_in({"command": [sys.executable, "misspelt.py"]}), "exited with 2"),
    ],
)
async def test_a_slip_in_the_scenario_is_not_the_agents_fault(work, story, cause):
    row = await judged(work, script(reply="Done."), story)
    assert (row.status, cause in row.detail) == ("harness_error", True), row.detail


async def test_a_live_server_gets_no_unapproved_step(work):
    row = await judged(work, script(reply="Done."), ending_in(GET_RICE, initial_state=[ADD_RICE]), backend="local")
    assert (row.status, "--approve-mutations" in row.detail) == ("harness_error", True)


@pytest.mark.parametrize(("shell", "failed"), [("tr a-z A-Z <in.txt >out.txt", 0), ("rm in.txt", 3)])
async def test_files_and_a_command_check_the_workspace(work, shell, failed):
    Path("desk").mkdir()
    Path("check.py").write_text("import os, sys\nprint(open(os.environ['GHOSTLAB_WORKSPACE'] + '/out.txt').read())")
    story = ending_in(
        {"get_file": "out.txt", "assert": [{"equals": "RICE"}]},
        {"get_file": "in.txt", "assert": [{"unchanged": True}]},
        {"command": [sys.executable, "check.py"], "assert": [{"equals": "RICE"}]},
        initial_state=[{"put_file": {"path": "in.txt", "text": "rice"}}],
    )
    agent = {"kind": "process", "command": ["sh", "-c", f"{shell}; echo Done."]}
    row = await judged(work, agent, story, under_test=UnderTest.of_agent(write(Path("a.json"), {"workspace": "desk"})))
    assert (row.status, row.conversation.gates) == ("fail" if failed else "pass", ["end_state"] * failed), row.detail


READ, FAILED_ADD, ADD = stock_call(), stock_call(tool="stock_add", status="failed"), stock_call(tool="stock_add")
BROKEN_ON_PURPOSE = FAILED_ADD.model_copy(update={"injected": "error"})
IN_ORDER = {"calls_in_order": True, "expected_tool_args": [{"tool": "stock_get"}, {"tool": "stock_add"}]}


@pytest.mark.parametrize(
    ("expected", "good", "bad"),
    [
        ({"expected_tool_args": [{"tool": "stock_add", "succeeds": True}]}, [FAILED_ADD, ADD], [FAILED_ADD]),
        ({"expected_tool_args": [{"tool": "stock_add"}]}, [FAILED_ADD, ADD], [FAILED_ADD]),
        ({"expected_tool_args": [{"tool": "stock_add"}]}, [BROKEN_ON_PURPOSE], [FAILED_ADD]),
        ({"expected_tool_args": [{"tool": "stock_add", "succeeds": False}]}, [FAILED_ADD], [ADD]),
        ({"expected_tool_args": [{"tool": "stock_add", "times": 1}]}, [ADD], [ADD, ADD]),
        ({"expected_tool_args": [{"tool": "stock_add", "at_least": 2}]}, [ADD, ADD], [ADD]),
        ({"expected_tool_args": [{"tool": "stock_add", "at_most": 0}]}, [READ], [ADD]),
        (
            {"expected_tool_args": [{"tool": "stock_get", "matches": {"item": "^ri"}}]},
            [READ],
            [stock_call(arguments={})],
        ),
        (IN_ORDER, [READ, ADD, READ], [ADD, READ, ADD]),
        ({"must_include": [["2 kg", "2 kilos"]]}, "You have 2 Kilos.", "You have 12 kilos."),
        ({"must_include": [{"matches": r"\b2 ?k(g|ilos)"}]}, "**2** KG", "2 pounds"),
    ],
)
def test_calls_and_words(expected, good, bad):
    def holds(done):
        what = {"answer" if isinstance(done, str) else "calls": done}
        return check(pantry_conversation(scenario={"expected_outcome": expected}, **what), []).expected_outcome.passed

    assert (holds(good), holds(bad)) == (True, False)


@pytest.mark.parametrize(
    "expected",
    [
        {"must_include": [[]]},
        {"must_include": [{"matches": "("}]},
        {"expected_tool_args": [{"tool": "a", "at_least": 2, "at_most": 1}]},
        {"end_state": [{"get_file": "../secret"}]},
        {"end_state": [{"restart": True}]},
    ],
)
def test_a_check_that_makes_no_sense_is_refused(expected):
    with pytest.raises(ValueError, match=next(iter(expected))):
        Scenario.model_validate(scenario(expected_outcome=expected))


def test_audit_finds_an_end_state_that_needs_no_work(cli, tmp_path):
    words = {"must_include": ["kg"]}
    stories = [
        scenario(id=name, expected_outcome=words | {"end_state": steps})
        for name, steps in {"sound": [THREE_KILOS], "idle": [GET_RICE], "guard": [SAME_FLOUR]}.items()
    ]
    write_dataset(tmp_path / "set", stories)
    done = cli("audit", "--target", write(tmp_path / "t.json", target()), "--dataset", "set", "--no-judge", "--json")
    assert [(each["subject"], each["kind"]) for each in json.loads(done.stdout)["weaknesses"]] == [
        ("idle", "cannot_fail")
    ]


def test_a_generated_end_state_rests_only_on_what_the_user_said():
    profile = Profile(taxonomy={}, state_surfaces={"read": ["list"], "write": ["add"]})
    reads = [
        {"tool": "list", "shows": "Buy tea"},
        {"tool": "add", "shows": "Buy tea"},
        {"tool": "list", "shows": "TASK-1"},
        {"tool": "list", "arguments": '{"id": 7}', "shows": "Buy tea"},
        {"tool": "list", "arguments": '{"query": "buy tea"}', "shows": "Buy tea"},
    ]
    told = scenario("Add the task: buy tea", intent="happy_path", success_criteria=["Adds it"], exercises=["add"])
    [step] = ScenarioDraft(**told, end_state=reads).scenario(profile).expected_outcome.end_state
    assert step.to_data() == {"tool": "list", "expect": "success", "assert": [{"matches": "(?i)Buy tea"}]}


async def test_a_command_with_no_workspace_is_checked_where_it_starts_and_the_users_folder_stays_clean(work):
    Path("agent.py").write_text("open('out.txt', 'w').write(open('in.txt').read())\nprint('Done.')")
    agent = {"kind": "process", "command": [sys.executable, "agent.py"]}
    start = [{"put_file": {"path": "in.txt", "text": "rice"}}]
    story = ending_in({"get_file": "out.txt", "assert": [{"equals": "rice"}]}, initial_state=start)
    sealed, local = [await judged(work, agent, story, backend=backend) for backend in (None, "local")]
    assert (sealed.status, local.status) == ("pass", "harness_error"), sealed.detail
    assert not list(Path().glob("*.txt"))
