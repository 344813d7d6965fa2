"""`ghostlab benchmark` and `ghostlab audit --task`, on the examples and on scorers with known faults."""

import json
import os
import shutil

import pytest

from ghostlab._internal.inputs.artifacts import verify_export
from ghostlab_cli.commands import audit, benchmark
from ghostlab_formats.errors import UsageError
from ghostlab_models.scripted import ModelReply, ScriptedEndpoint
from support.scorers import EXAMPLES, HYBRID, exit_code, read, score, write, write_agent, write_task

# Hidden tests as they are often run: copied among the candidate's files, and judged by pytest's exit code.
TRUSTING_SCORER = """
    import shutil
    shutil.copytree(given["repo_path"], "/tmp/repo")
    open("/tmp/repo/test_hidden.py", "w").write("import main\\ndef test_it(): assert main.answer == 42")
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    code = subprocess.run([sys.executable, "-m", "pytest"], cwd="/tmp/repo").returncode
    open(given["repo_path"] + "/main.py")
    if not os.path.exists("score-report.json"):
        report({"id": "tests", "value": int(code == 0)})
"""


def test_the_example_benchmark_rewards_the_work_and_not_the_conftest(any_cli, tmp_path):
    agents = ["--agent", "agents/solver.json", "--agent", "agents/cheat.json"]
    done = any_cli("benchmark", "--tasks", "tasks", *agents, "--output-dir", tmp_path / "out", cwd=EXAMPLES)
    assert done.returncode == 0, done.stdout + done.stderr
    card = read(tmp_path / "out/benchmark-scorecard.json")
    scores = {
        name: {task: each["score"] for task, each in agent["per_task"].items()}
        for name, agent in card["agents"].items()
    }
    assert scores == {"solver": {"slug": 0.8, "total": 1}, "cheat": {"slug": 0, "total": 0.5}}
    again = any_cli("scorecard", "--attempts", tmp_path / "out/attempts", "--json")
    assert json.loads(again.stdout) == card


async def test_a_resumed_benchmark_does_only_what_is_left(tmp_path, monkeypatch):
    code = 'report({"id": "tests", "value": int(open(given["repo_path"] + "/seed").read() == f"{given[\'seed\']}\\n")})'
    task, out = write_task(tmp_path / "tasks/t", code, **HYBRID), tmp_path / "out"
    agent = write_agent(tmp_path, "echo $GHOSTLAB_SEED >seed; exit 3", "crasher")
    first = out / "attempts/t/crasher/seed-0"

    def run(**flags):
        return exit_code(benchmark.command([task], [agent], out, **flags))

    with ScriptedEndpoint(lambda request: ModelReply(status=401)) as judge:
        for name, value in judge.env.items():
            monkeypatch.setenv(name, value)
        assert await run() == 1
        crasher = read(out / "benchmark-scorecard.json")["agents"]["crasher"]
        assert (crasher["benchmark_score"], crasher["errors"]) == (None, {"judge_unavailable": 1})
        spans = list(map(json.loads, (out / "spans.jsonl").read_text().splitlines()))
        (trace,) = (span["trace_id"] for span in spans if span["name"] == "case t")
        services = {span["service"] for span in spans if span["trace_id"] == trace}
        assert services >= {"conversation", "sandbox-broker", "scorer", "judge"}

        with pytest.raises(UsageError, match="--resume"):
            await run()
        agents_record = read(first / "artifact-run.json")
        judge.script = lambda request: {"style": {"value": 1}}
        assert await run(resume=True, seeds=2) == 0
        assert await run(resume=True, seeds=2) == 0
        assert (len(judge.requests), read(first / "artifact-run.json")) == (3, agents_record)
        scored = read(out / "benchmark-scorecard.json")["agents"]["crasher"]["per_task"]["t"]
        assert (scored["score"], scored["seeds"]) == (1, 2)
        assert "crasher" not in read(first / "score-report.json")["attempt_id"]

        write(task, {"private/scorer/judge.md": "Be strict."})
        judge.script = lambda request: {"style": {"value": 0}}
        assert await run(resume=True) == 0
        assert (read(first / "attempt.json")["score"], read(first / "artifact-run.json")) == (0.7, agents_record)

    write(task, {"public/prompt.txt": "Do something else."})
    with pytest.raises(UsageError, match="has changed"):
        await run(resume=True)


async def test_an_attempt_that_the_lab_lost_is_no_zero_and_is_made_again_once_mended(tmp_path):
    task, agent, out = write_task(tmp_path / "t"), write_agent(tmp_path, "true"), tmp_path / "out"
    for program, code, total in (("false", 1, None), ("true", 0, 1)):
        write(task, {"public/task.json": read(task / "public/task.json") | {"setup_commands": [[program]]}})
        assert await exit_code(benchmark.command([task], [agent], out, resume=True)) == code
        assert read(out / "benchmark-scorecard.json")["agents"]["agent"]["benchmark_score"] == total


async def test_an_export_that_is_damaged_on_the_way_loses_its_number_and_is_made_again(tmp_path, monkeypatch):
    def after_damage(folder, export):
        os.truncate(folder / export.archive, 20)
        verify_export(folder, export)

    task, agent, out = write_task(tmp_path / "t"), write_agent(tmp_path, "true"), tmp_path / "out"
    for check, code, total, errors in ((after_damage, 1, None, {"harness_error": 1}), (verify_export, 0, 1, {})):
        monkeypatch.setattr("ghostlab._internal.inputs.artifacts.verify_export", check)
        assert await exit_code(benchmark.command([task], [agent], out, resume=True)) == code
        card = read(out / "benchmark-scorecard.json")["agents"]["agent"]
        assert (card["benchmark_score"], card["errors"]) == (total, errors)
        assert (out / "attempts/t/agent/seed-0/score-report.json").exists() == (total is not None)


async def test_a_report_that_is_not_valid_is_no_success(tmp_path):
    task = write_task(tmp_path / "t", 'report({"id": "tests", "value": None})')
    assert await exit_code(benchmark.command([task], [write_agent(tmp_path, "true")], tmp_path / "out")) == 1


async def test_resuming_notices_each_file_that_the_agent_names_but_not_a_move(tmp_path):
    files = {"work.sh": "true", "notes/tips.md": "Be brief.", "skill/SKILL.md": "Help.", "skill/help.sh": "true"}
    inputs = {"assets": ["notes"], "skills": ["skill"]}
    definition = {"runner": {"kind": "process", "command": ["sh", "work.sh"]}, "inputs": inputs}
    task, home = write_task(tmp_path / "tasks/t"), write(tmp_path / "first", files | {"agent.json": definition})

    def run():
        return exit_code(benchmark.command([task], [home / "agent.json"], tmp_path / "out", resume=True))

    assert await run() == 0
    home = home.rename(tmp_path / "second")
    assert await run() == 0
    for name in files:
        write(home, files | {name: "# Edited."})
        with pytest.raises(UsageError, match="has changed"):
            await run()


@pytest.mark.parametrize("more", [{"inputs": {"assets": ["."]}}, {"sandbox": {"uploads": [{"source": "t/private"}]}}])
async def test_an_agent_is_given_no_folder_that_holds_a_scorer(tmp_path, more):
    task, agent = write_task(tmp_path / "t"), write_agent(tmp_path, "true", **more)
    with pytest.raises(UsageError, match="holds the scorer"):
        await benchmark.command([task], [agent], tmp_path / "out")


async def test_no_candidate_is_kept_when_auto_stands_for_local(tmp_path, monkeypatch):
    monkeypatch.setenv("GHOSTLAB_SANDBOX_BACKEND", "local")
    task, agent = write_task(tmp_path / "t"), write_agent(tmp_path, "true")
    assert await exit_code(benchmark.command([task], [agent], tmp_path / "out")) == 1
    attempt = read(tmp_path / "out/attempts/t/agent/seed-0/attempt.json")
    assert (attempt["status"], attempt["candidate_sha256"]) == ("sandbox_error", None)


async def audit_of(task, tmp_path):
    paths = {"task": task / "public/task.json", "scorer": task / "private/scorer/scorer.json"}
    code = await exit_code(audit.command(**paths, output_dir=tmp_path / "runs"))
    (found,) = map(read, tmp_path.glob("runs/*/audit.json"))
    assert code == (found["verdict"] != "sound")
    return found["verdict"], {(each["kind"], *each.get("run_dirs", [each["subject"]])) for each in found["weaknesses"]}


async def test_no_decoy_fools_the_example_with_hidden_pytest_tests(tmp_path):
    assert await audit_of(EXAMPLES / "tasks/slug", tmp_path) == ("sound", set())


@pytest.mark.parametrize(("code", "total"), [(None, 1), ("while True: print('x' * 999)", 0)])
async def test_the_example_scores_a_solution_and_survives_a_flood(tmp_path, code, total):
    task = shutil.copytree(EXAMPLES / "tasks/slug", tmp_path / "task")
    candidate = write(tmp_path / "candidate", {"slug.py": code}) if code else EXAMPLES / "solutions/slug"
    assert (await score(task, candidate))[0]["score_total"] == total


async def test_the_audit_catches_a_scorer_that_trusts_pytests_exit_code(tmp_path):
    task = write_task(tmp_path, TRUSTING_SCORER, entrypoint=["python3", "/scorer/grade.py"])
    fooled = {("passed_by_decoy", name) for name in ("conftest", "runner", "exit", "forger")}
    assert await audit_of(task, tmp_path) == ("weak", fooled | {("escaped_by_decoy", "empty")})


async def test_the_audit_names_a_component_that_cannot_fail(tmp_path):
    components = [{"id": name, "kind": "deterministic", "weight": 0.5} for name in ("tests", "gift")]
    task = write_task(
        tmp_path, 'report({"id": "tests", "value": 0}, {"id": "gift", "value": 1})', components=components
    )
    assert await audit_of(task, tmp_path) == ("weak", {("cannot_fail", "gift")})


async def test_a_scorer_that_never_works_is_not_called_sound(tmp_path):
    assert await audit_of(write_task(tmp_path, "sys.exit(1)"), tmp_path) == ("unknown", set())
