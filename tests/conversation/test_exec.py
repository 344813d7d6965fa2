import json

import pytest

from support.conversations import EXAMPLES, PUPPET, write


@pytest.fixture
def execute(cli, tmp_path):
    def execute(*words, agent=None, **options):
        file = write(tmp_path / "cook.json", {"runner": PUPPET} if agent is None else agent)
        return cli("exec", "--agent", file, "--run-dir=out", *words, **options)

    return execute


def record_in(tmp_path):
    return json.loads((tmp_path / "out/exec.json").read_text())


def test_the_example_prints_only_the_answer(any_cli, tmp_path):
    done = any_cli("exec", "--agent", EXAMPLES / "conversations/agent.json", "-", input="How much flour is left?")
    assert (done.returncode, done.stdout) == (0, "You have 5 kg of flour.\n"), done.stderr
    [folder] = tmp_path.glob("runs/*-exec-agent")
    record = json.loads((folder / "exec.json").read_text())
    assert (record["mcps"], record["tool_summary"]["by_tool"]) == (["pantry"], {"pantry/stock_get": 1})
    assert (folder / "prompt.txt").read_text().startswith("Answer from the pantry's stock.")


def test_a_sandboxed_agent_changes_a_copy_from_which_files_are_exported(execute, tmp_path):
    write(tmp_path / "repo/old.json", {})
    task = r"[[sh mkdir made; printf '\377' > made/a.bin; echo new > old.json]]"
    done = execute(task, "--workspace=repo", "--export=/sandbox/repo/made", "--export=old.json=deep/new.txt")
    assert done.returncode == 0, done.stderr
    assert [(tmp_path / name).read_bytes() for name in ("out/made/a.bin", "out/deep/new.txt", "repo/old.json")] == [
        b"\xff",
        b"new\n",
        b"{}",
    ]


def test_with_no_sandbox_the_workspace_itself_changes(execute, tmp_path):
    write(tmp_path / "repo/old.json", {})
    execute("[[sh echo new > old.json]]", "--workspace=repo", "--sandbox=local")
    assert ((tmp_path / "repo/old.json").read_text(), record_in(tmp_path)["sandbox"]) == ("new\n", "local")


@pytest.mark.parametrize(
    ("words", "status"),
    [
        (["[[die boom]]"], "agent_error"),
        (["[[die 401 Unauthorized]]"], "model_unavailable"),
        (["[[sh sleep 600]]", "--timeout=0.5"], "timed_out"),
        (["Hello", "--export=/sandbox/missing"], "export_failed"),
    ],
)
def test_the_status_says_what_went_wrong(execute, tmp_path, words, status):
    done = execute(*words, "--json")
    assert (done.returncode, json.loads(done.stdout)["status"], record_in(tmp_path)["status"]) == (1, status, status)


def test_a_model_alone_makes_an_agent(execute, endpoint):
    done = execute("[[say Hello]]", "--model=openai:m", agent={"instructions": "Be brief."}, env=endpoint.env)
    assert (done.stdout, endpoint.requests[0].system) == ("Hello\n", "Be brief.")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "no task"),
        (["Hi", "--export=a=../b"], "inside the run's folder"),
        (["Hi", "--export=a=exec.json"], "taken"),
    ],
)
def test_bad_usage_is_named(execute, words, cause):
    done = execute(*words)
    assert (done.returncode, cause in done.stderr) == (2, True)
