"""Each slip gets exit code 2 and a message that names its cause, before anything runs."""

import shlex

import pytest

from support.jobs import call_case, write_json, write_plan, write_spec

TWO_SERVERS = {"mcpServers": {"a": {"command": "a"}, "b": {"command": "b"}}}
CREATE = "create -y --name j --no-discover --target one.json"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("check --target one.json -- server", "Name the server once"),
        ("check --target two.json", "--server NAME"),
        ("check --target absent.json", "absent.json: there is no such file"),
        ("check --server a -- server", "Add --target"),
        ("check one.json", "--target one.json"),
        ("check -- KEY=1 server", "Set KEY with --env"),
        ("check -- 'server \"open'", "quote"),
        ("check -- ''", "needs `command`"),
        ("check --header 'A: b' -- server", "has a URL"),
        ("check --header nocolon http://127.0.0.1:1/mcp", "'Name: value'"),
        ("check --env A=1 http://127.0.0.1:1/mcp", "started by a command"),
        ("check http://", "not a web address"),
        ("check --detach -- server", "--gateway"),
        ("check --detach --junit j.xml -- server", "--junit needs the end of the run"),
        ("check --junit x --sarif x -- server", "a file of their own"),
        ("test --strict --suite smok", "Did you mean 'smoke'?"),
        ("test --hosts nobody", "Choose from: direct-mcp"),
        ("test --case lists", "Did you mean 'list'?"),
        ("test --plan other.yaml", "other.yaml: there is no such plan"),
        ("test --max-cost 0", "--max-cost must be above 0"),
        ("test --job absent", "There is no job 'absent'"),
        ("plan", "ghostlab discover --spec ghostlab.yaml"),
        ("plan --approve lists", "Did you mean 'list'?"),
        ("plan --approve list --reject list", "the same cases"),
        ("plan --approve --regenerate", "only mark"),
        ("review --results .", "holds no results.json"),
        ("init --target one.json --out one.json --force", "the target file itself"),
        ("create --name j --target one.json", "--yes"),
        ("create -y --target one.json", "--name"),
        ("create -y --name j", "exactly one of"),
        (f"{CREATE} --skill .", "exactly one of"),
        (f"{CREATE} --aut-context long_context", "--aut-context does not apply to the backend codex"),
        (f"{CREATE} --aut-backend copilot --codex-sandbox read-only", "--codex-sandbox does not apply"),
        (f"{CREATE} --runner-kind copilot-session", "does not fit the backend codex"),
        (f"{CREATE} --aut-backend copilot --aut-copilot-arg=--prompt", "the lab sets itself"),
        (f"{CREATE} --aut-backend openai", "--model openai:NAME"),
        (f"{CREATE} --aut-backend codex --llm-backend openai", "--generation-model openai:NAME"),
        (f"{CREATE} --aut-backend codex --model openai:x", "Drop one"),
        (f"{CREATE} --aut-runner one.json --model x", "--model does not apply to a runner file"),
        (f"{CREATE} --aut-runner-env 'A B'", "NAME=VALUE"),
        ("create --resume --name . --model x", "There is no job"),
    ],
)
def test_a_slip_on_the_command_line(ghostlab, tmp_path, line, cause):
    write_spec(tmp_path)
    write_plan(tmp_path, [call_case("list", "list_parcels")])
    write_json(tmp_path / "one.json", {"mcpServers": {"a": {"command": "a"}}})
    write_json(tmp_path / "two.json", TWO_SERVERS)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*")}

    ended = ghostlab(*shlex.split(line))

    assert (ended.code, cause in ended.err) == (2, True), ended.err
    assert {path: path.read_bytes() for path in tmp_path.rglob("*")} == before


@pytest.mark.parametrize(
    ("section", "words"),
    [
        ("test: {repeat: many}", ["'test.repeat'", "whole number"]),
        ("test: {suites: [smok]}", ["'test.suites[0]'", "'smoke'"]),
        ("review: {gates: {min_pass_rate: 90}}", ["'review.gates.min_pass_rate'", "1"]),
        ("review: {baseline: [{kind: x}]}", ["'review.baseline[0].reason' is missing"]),
        ("setup: {health: [{type: tcp}]}", ["'setup.health[0]'", "`port`"]),
        ("hosts: [{id: a, kind: mock}, {id: a, kind: mock}]", ["id 'a'"]),
        ("schema_version: 2", ["Upgrade"]),
        ("test:\n\trepeat: 2", ["not valid YAML", "line 4"]),
    ],
)
def test_a_slip_in_the_spec_names_the_file_and_the_key(ghostlab, tmp_path, section, words):
    target = "target: {transport: stdio, connection: {command: server}}"
    (tmp_path / "ghostlab.yaml").write_text(f"id: sample\n{target}\n{section}\n")

    ended = ghostlab("discover")

    assert ended.code == 2
    assert [word for word in ["ghostlab.yaml", *words] if word not in ended.err] == []


def test_a_mistyped_kind_of_host_is_not_passed_over_in_silence(ghostlab, tmp_path):
    write_spec(tmp_path, hosts=[{"id": "aut", "kind": "proces"}])
    with pytest.warns(UserWarning, match="'aut' runs nothing"):
        assert ghostlab("config").code == 0
