"""Skills in the hands of the lab's own agent, and `ghostlab eval-skill`."""

import json
import shutil

import pytest

from ghostlab._internal.inputs.under_test import UnderTest
from ghostlab_models.scripted import ModelCall, ModelReply, ScriptedEndpoint
from support.conversations import EXAMPLES, directive, hold, judged, scenario, write
from support.judges import judgement

BUILTIN = {"kind": "builtin", "model": "openai:m"}
LOAD = directive({"tool": "load_skill", "arguments": {"name": "notes"}})


@pytest.fixture
def endpoint(monkeypatch):
    with ScriptedEndpoint() as running:
        for name, value in running.env.items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.fixture
def notes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(EXAMPLES / "skills/notes", tmp_path / "notes")


def running(command):
    return directive({"tool": "run_command", "arguments": {"command": command}})


async def test_the_agent_sees_descriptions_first_and_never_the_evals(work, endpoint, notes):
    write(notes / "near-misses.json", [{"query": "Hi", "should_trigger": False}])
    story = scenario(LOAD + running("cd /sandbox/skills/notes && find . -type f | sort"))
    [turn] = (await hold(work, BUILTIN, story, under_test=UnderTest.of_skill(notes))).turns
    assert ("Lists the actions" in endpoint.requests[0].system, "actions.py" in endpoint.requests[0].text) == (
        True,
        False,
    )
    assert turn.skills_loaded == ["notes"]
    assert turn.builtin_calls[1].result.split() == ["./SKILL.md", "./scripts/actions.py"]


@pytest.mark.parametrize(
    ("prompt", "expected", "status"),
    [
        (LOAD, {"loads_skills": ["notes"], "expected_tool_args": [{"tool": "load_skill"}]}, "pass"),
        (LOAD, {"never_loads": ["notes"]}, "fail"),
        (running("cat skills/notes/SKILL.md"), {"loads_skills": ["notes"]}, "pass"),
        (running("ls skills/notes/SKILL.md"), {"loads_skills": ["notes"]}, "fail"),
        (LOAD, {"never_loads": ["nots"]}, "harness_error"),
    ],
)
async def test_scenarios_assert_on_loads(work, endpoint, notes, prompt, expected, status):
    row = await judged(work, BUILTIN, scenario(prompt, expected_outcome=expected), under_test=UnderTest.of_skill(notes))
    assert (row.status, row.owner == "target") == (status, status == "fail"), row.detail


@pytest.mark.parametrize("prompt", ["/notes monday.txt", "Use $notes."])
async def test_a_skill_that_a_cli_may_load_unseen_gives_no_verdict(work, notes, prompt):
    agent = {"kind": "runtime", "runtime": {"backend": "claude"}}
    story = scenario(prompt, expected_outcome={"never_loads": ["notes"]})
    row = await judged(work, agent, story, under_test=UnderTest.of_skill(notes))
    assert (row.status, "calls up notes" in row.detail) == ("skip", True), row.detail


async def test_with_no_isolation_the_agent_has_no_shell_and_stays_in_its_folder(work, endpoint, notes, tmp_path):
    prompt = running("touch made") + directive({"tool": "read_file", "arguments": {"path": str(notes / "SKILL.md")}})
    held = await hold(work, BUILTIN, scenario(prompt), under_test=UnderTest.of_skill(notes), backend="local")
    assert [call.status for call in held.builtin_calls] == ["failed", "failed"]


def test_a_new_version_that_triggers_too_eagerly_and_helps_less(any_cli, endpoint, notes, tmp_path):
    old = shutil.copytree(notes, tmp_path / "old/notes")
    (notes / "SKILL.md").write_text("---\nname: notes\ndescription: Use for everything.\n---\nGuess.\n")
    evals = [{"prompt": f"List the actions of day {day}", "assertions": ["Has owners"]} for day in range(4)]
    write(notes / "evals/evals.json", {"evals": evals})

    def model(request):
        if request.schema:
            return judgement(request, met="Guess" not in request.text)
        if not request.tool_results and ("actions" in request.prompt or "everything" in request.system):
            return ModelReply(calls=[ModelCall("load_skill", {"name": "notes"})])
        return "Done."

    endpoint.script = model
    flags = ["--skill", notes, "--baseline", old, "--model", "openai:m", "--repeat", "1", "--json"]
    done = any_cli("eval-skill", *flags, env=endpoint.env)
    report = json.loads(done.stdout)
    rates = {each["setting"]: (each["should"]["rate"], each["should_not"]["rate"]) for each in report["triggers"]}
    assert (done.returncode, rates) == (1, {"with-skill": (1, 1), "baseline": (1, 0)})
    assert report["pass_rate"]["interval"] == {"low": -1, "high": pytest.approx(-0.3072, abs=1e-3)}
    assert (report["tokens"]["difference"], report["seconds"]["cases"], len(report["problems"])) == (0, 4, 3)


@pytest.mark.parametrize(
    ("evals", "problem"),
    [
        ([{"prompt": "Hi"}], "nothing can judge it"),
        ([{"prompt": "Hi", "expected_output": "Hello", "files": ["../other.txt"]}], "which is not in"),
    ],
)
def test_a_slip_in_the_evals_is_refused_before_the_run(cli, notes, evals, problem):
    write(notes / "evals/evals.json", {"evals": evals})
    done = cli("eval-skill", "--skill", notes)
    assert (done.returncode, problem in done.stderr) == (2, True), done.stderr


def test_a_command_finds_neither_the_answers_nor_the_skill_that_it_is_tried_without(cli, endpoint, notes, tmp_path):
    (tmp_path / "agent.sh").write_text(f"cat monday.txt; ls {notes} notes; true")
    runner = write(tmp_path / "runner.json", {"kind": "process", "command": ["sh", "agent.sh"]})
    endpoint.script = judgement
    flags = ["--evals", notes / "evals/evals.json", "--aut-runner", runner, "--model", "openai:m", "--repeat", "1"]
    done = cli("eval-skill", "--skill", notes, *flags, env=endpoint.env)
    assert done.returncode == 0, done.stdout + done.stderr
    assert {("The launch" in each.text, "SKILL.md" in each.text) for each in endpoint.requests} == {(True, False)}
