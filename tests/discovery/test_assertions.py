"""`assert` on a step and on a `tool_call`."""

import pytest
import yaml

from ghostlab_formats.errors import UsageError
from ghostlab_formats.jobs.assertions import Assertion
from ghostlab_formats.jobs.plan import Execution
from ghostlab_formats.jobs.steps import Step
from ghostlab_formats.parsing.reader import parse_document
from ghostlab_mcp.exchange import Exchange
from ghostlab_mcp.steps.asserting import mismatches
from ghostlab_mcp.steps.files import as_reply
from ghostlab_mcp.steps.memory import StepMemory
from support.checks import tracker
from support.conversations import write

REPLY = '{"title": "H\\u00e9llo", "labels": ["bug"], "open": true, "due": null, "a/b": 1, "rows": [{"id": 1, "n": 0}]}'


@pytest.mark.parametrize(
    ("passing", "failing"),
    [
        ({"at": "/title", "equals": "Héllo"}, {"at": "/title", "equals": "héllo"}),
        ({"at": "/open", "equals": True}, {"at": "/open", "equals": 1}),
        ({"at": "/due", "equals": None}, {"at": "/owner", "equals": None}),
        ({"at": "/a~1b", "equals": 1.0}, {"at": "/a~1b", "equals": "1"}),
        ({"at": "/labels", "contains": "bug"}, {"at": "/labels", "contains": "bu"}),
        ({"at": "/rows", "contains": {"n": 0}}, {"at": "/rows", "contains": {"id": 1, "n": 1}}),
        ({"contains": "Héllo"}, {"not_contains": "Héllo"}),
        ({"at": "/labels", "not_contains": "ui"}, {"at": "/tags", "not_contains": "ui"}),
        ({"at": "/title", "not_contains": "x"}, {"at": "/due", "not_contains": "x"}),
        ({"at": "/title", "matches": "^H.l"}, {"at": "/title", "matches": "^l"}),
        ({"at": "/labels", "length": 1}, {"at": "/labels", "length": 0}),
        ({"schema": {"required": ["title"]}}, {"at": "/labels", "schema": {"items": {"type": "integer"}}}),
        ({"at": "/title", "contains": "H", "length": 5}, {"at": "/title", "contains": "H", "length": 4}),
    ],
)
def test_matchers(passing, failing):
    exchange = Exchange({"method": "tools/call"}, {"result": {"content": [{"type": "text", "text": REPLY}]}})
    stored = [Assertion.model_validate(Assertion.model_validate(each).to_data()) for each in (passing, failing)]
    assert [each.position for each in mismatches(stored, exchange)] == [1]


@pytest.mark.parametrize(
    ("assertion", "said"),
    [
        ({"at": "/title"}, "needs a matcher"),
        ({"at": "title", "equals": 1}, "such as /title"),
        ({"equal": 1}, "equals"),
        ({"contains": ""}, "would check nothing"),
        ({"matches": "("}, "regular expression"),
        ({"length": "many"}, "whole number"),
        ({"schema": {"type": "text"}}, "JSON Schema"),
    ],
)
def test_an_assertion_that_cannot_be_checked_is_refused(assertion, said):
    with pytest.raises(UsageError, match=said):
        parse_document({"type": "tool_call", "tool": "get", "assert": [assertion]}, Execution, "plan")


def test_a_plan_asserts_on_values_and_a_failure_shows_both(any_cli, tmp_path):
    def case(name, **execution):
        return {"id": name, "suite": "regression", "kind": "protocol", "execution": execution}

    def story(title):
        checks = [{"at": "/title", "equals": title}, {"at": "/id", "equals": "{{id}}"}]
        create = {"tool": "create_issue", "arguments": {"title": "Hello"}, "save": {"id": "/id"}}
        return [create, {"tool": "get_issue", "arguments": {"issue_id": "{{id}}"}, "assert": checks}]

    cases = [
        case("right", type="sequence", steps=story("Hello")),
        case("wrong", type="sequence", steps=story("Goodbye")),
        case("call", type="tool_call", tool="list_issues", **{"assert": [{"at": "/issues", "length": 3}]}),
    ]
    command = tracker("random_ids").connection.argv
    write(tmp_path / "ghostlab.yaml", {"id": "t", "target": {"transport": "stdio", "connection": {"command": command}}})
    (tmp_path / "test-plan.yaml").write_text(yaml.safe_dump({"cases": cases}))
    done = any_cli("test", "--strict")
    assert done.returncode == 1 and "1 passed, 2 failed" in done.stdout, done.stdout
    assert 'Expected /title to equal "Goodbye", and got "Hello"' in done.stdout
    assert "/issues to have the length 3" in done.stdout


def test_a_stateful_finding_is_shown_repeated_and_pinned(any_cli, tmp_path):
    def serve(*traits):
        command = tracker("only=create_issue,get_issue,update_issue", "random_ids", *traits).connection.argv
        write(
            tmp_path / "ghostlab.yaml",
            {"id": "t", "target": {"transport": "stdio", "connection": {"command": command}}},
        )

    serve("resets_fields")
    done = any_cli("check")
    assert done.returncode == 1 and "3 of 3 tools worked" in done.stdout
    assert all(
        each in done.stdout for each in ("1. create_issue", "Expected:", "Got:", "--case edge-update-issue-state")
    )
    (run_dir,) = (tmp_path / ".ghostlab/check").iterdir()
    assert "write_damages_data" in any_cli("check", "--case", "edge-update-issue-state").stdout
    assert "Pinned as regression-update-issue-write-damages-data" in any_cli("pin", run_dir).stdout
    assert any_cli("test", "--suite", "regression", "--strict").returncode == 1
    serve()
    assert any_cli("test", "--suite", "regression", "--strict").returncode == 0


def test_a_ban_on_a_misspelt_saved_value_is_refused_and_one_on_other_braces_is_not():
    def banning(text):
        create = {"tool": "create_issue", "save": {"issue_id": "/id"}}
        return Execution(type="sequence", steps=[create, {"tool": "list_issues", "assert": [{"not_contains": text}]}])

    with pytest.raises(ValueError, match="One saves 'issue_id'"):
        banning("{{isue_id}}")
    assert [len(banning(text).steps) for text in ("{{issue_id}}", "Dear {{name}}")] == [2, 2]


@pytest.mark.parametrize(
    ("at", "unchanged", "holds"),
    [("/a", True, True), ("/b", True, False), ("/b", False, True), ("/new", True, False), ("/slip", True, False)],
)
def test_unchanged_compares_with_the_same_call_before(at, unchanged, holds):
    step, memory = Step(tool="read", assertions=[{"at": at, "unchanged": unchanged}]), StepMemory()
    memory.remember(step, as_reply(step, '{"a": 1, "b": 1}'))
    assert (not memory.mismatches(step, as_reply(step, '{"a": 1, "b": true, "new": 1}'))) == holds
