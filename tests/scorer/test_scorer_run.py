"""`ghostlab scorer-run`: its inputs, its five statuses, its package rules and its judge."""

import hashlib
import json

import pytest

from ghostlab_formats.document import fingerprint
from ghostlab_formats.errors import UsageError
from ghostlab_formats.scoring.scorer import Scorer
from ghostlab_models.scripted import ModelReply, ScriptedEndpoint
from ghostlab_scorer.entrypoint import checked_output
from ghostlab_scorer.failures import NoScoreError
from support.scorers import FULL_MARKS, HYBRID, JUDGE, JUDGE_AGENT, read, score, write, write_task

MET = {"id": "style", "verdict": "MET", "value": 0.5, "evidence": ["print"], "rationale": "Short."}


@pytest.fixture
def judge(monkeypatch):
    with ScriptedEndpoint(lambda request: {"criteria": [MET]}) as endpoint:
        for name, value in endpoint.env.items():
            monkeypatch.setenv(name, value)
        yield endpoint


async def test_the_scorer_gets_its_inputs_and_no_identity(tmp_path, monkeypatch):
    code = """
        texts = {key: open(path).read() for key, path in given.items() if key.endswith("_path") and key != "repo_path"}
        seen = {**given, **texts, "env": dict(os.environ), "cwd": os.getcwd(), "repo": os.listdir(given["repo_path"])}
        seen |= {"package": sorted(os.listdir(root["scorer"])), "linked": open(root["scorer"] + "/key").read()}
        report({"id": "tests", "value": 1, "weight": 9, "evidence": [seen]}, score_total=0.1, warnings=["mine"])
    """
    task = write_task(tmp_path, code)
    (task / "private/scorer/key").symlink_to("fixtures/answers")
    call = {"server": "s", "tool": "edit", "status": "completed", "duration_ms": 3}
    events = [
        {"type": "artifact_run.started", "timestamp": "t0", "data": {"agent_id": "famous"}},
        {"type": "agent.tool_call", "timestamp": "t1", "data": call | {"arguments": "famous"}, "by": "famous"},
    ]
    write(tmp_path, {"events.jsonl": "\n".join(map(json.dumps, events)) + '\n{"cut', "used.json": {"tokens": 5}})
    monkeypatch.setenv("GHOSTLAB_AGENT", "famous")
    flags = {"trace": tmp_path / "events.jsonl", "resources": tmp_path / "used.json", "seed": 7, "attempt_id": "a-1"}
    report, run = await score(task, **flags)
    (seen,) = report["components"][0]["evidence"]
    assert "famous" not in json.dumps(seen)
    assert json.loads(seen["trace_path"]) == {"type": "agent.tool_call", "timestamp": "t1", "data": call}
    assert (seen["seed"], seen["attempt_id"], seen["resource_usage_path"]) == (7, "a-1", '{"tokens": 5}')
    assert seen["task_path"] == (task / "public/task.json").read_text()
    assert (seen["cwd"], seen["repo"]) == (seen["env"]["GHOSTLAB_OUTPUT_ROOT"], ["main.py"])
    assert "fixtures" not in seen["package"]
    assert seen["linked"] == "the hidden answer"
    assert (report["score_total"], report["passed"], report["components"][0]["weight"]) == (1, True, 1)
    assert report["warnings"] == ["mine", "Left 1 unreadable line out of the trace."]
    assert run["hashes"]["scorer_package_sha256"] == report["scorer_package_sha256"]


@pytest.mark.parametrize(
    ("code", "manifest", "status", "cause"),
    [
        (f"{FULL_MARKS}; sys.exit('the hidden answer')", {}, "scorer_error", "code 1. the hidden answer"),
        ("pass", {}, "scorer_error", "wrote no score-report.json"),
        ("pass", {"entrypoint": ["/scorer/absent"]}, "scorer_error", "absent"),
        ("import time; time.sleep(600)", {"runtime": {"timeout_seconds": 1}}, "scorer_timeout", "1 s"),
        ("report(status='invalid_candidate_artifact')", {}, "invalid_candidate_artifact", "The scorer reported"),
    ],
)
async def test_a_failure_has_a_status_and_no_number(tmp_path, code, manifest, status, cause):
    report, run = await score(write_task(tmp_path, code, **manifest))
    assert (report["status"], report["valid"], run["error"]["status"]) == (status, False, status)
    assert cause in run["error"]["detail"]
    assert "hidden answer" not in json.dumps(report)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"components": []}, "leaves out the hard gate 'tests'"),
        ({"components": [{"id": "bonus", "value": 1}]}, "does not declare"),
        ({"components": [{"id": "tests", "value": 1}] * 2}, "twice"),
        *(
            ({"components": [{"id": "tests", "value": value}]}, "value")
            for value in (1.01, -1, True, "1", float("nan"))
        ),
        ({"task_id": "other"}, "is for the task 'other'"),
        ({"status": "fine"}, "'status' must be"),
    ],
)
def test_a_report_must_keep_to_the_manifest(tmp_path, change, cause):
    scorer = Scorer.model_validate(read(write_task(tmp_path) / "private/scorer/scorer.json"))
    output = {"schema_version": "retro-score-report-v1", "task_id": "t", "status": "scored", "components": []}
    with pytest.raises(NoScoreError, match=cause) as raised:
        checked_output(json.dumps(output | change).encode(), scorer)
    assert raised.value.status == "scorer_error"


async def test_a_candidate_that_is_missing_corrupt_or_linked_outside_is_invalid(tmp_path):
    task = write(write_task(tmp_path), {"corrupt.tar.zst": "not an archive"})
    (task / "public/workspace/answer").symlink_to("../../fixtures/answers")
    for candidate in ("absent.tar.zst", "corrupt.tar.zst", "public/workspace"):
        report, run = await score(task, task / candidate)
        assert (report["status"], "isolation" in run) == ("invalid_candidate_artifact", False)


async def test_each_repeat_has_a_fresh_sandbox(tmp_path):
    code = """
        import random
        fresh = not os.path.exists("/tmp/seen") and not os.listdir()
        open("/tmp/seen", "w")
        report({"id": "tests", "value": int(fresh)}, {"id": "luck", "value": random.random()})
    """
    components = [{"id": name, "kind": "deterministic", "weight": 0.5} for name in ("tests", "luck")]
    report, _ = await score(write_task(tmp_path, code, components=components), repeat=2)
    repeats = report["repeatability"]
    assert (repeats["runs"], repeats["unstable_components"], report["components"][0]["value"]) == (2, ["luck"], 1)
    assert report["score_total"] == repeats["totals"][0]


async def test_local_is_refused_by_the_guarantee_that_it_lacks(tmp_path):
    _, run = await score(write_task(tmp_path), sandbox="local")
    assert "cannot guarantee `private_files`" in run["error"]["detail"]


async def test_the_package_hash_covers_files_and_link_targets(tmp_path):
    task = write_task(tmp_path)
    package = write(task / "private/scorer", {"fixtures.txt": "sorts after the folder"})
    (package / "key").symlink_to("fixtures/answers")
    manifest = read(package / "scorer.json")
    listing = [
        {"path": name, "kind": "file", "sha256": hashlib.sha256((package / name).read_bytes()).hexdigest()}
        for name in ("fixtures/answers", "fixtures.txt", "grade.py", "judge.json", "judge.md")
    ]
    listing += [{"path": "key", "kind": "symlink", "target": "fixtures/answers"}]
    digest = fingerprint([*listing, {"path": "scorer.json", "kind": "file", "sha256": fingerprint(manifest)}])
    write(package, {"scorer.json": manifest | {"package_sha256": digest}})
    report, _ = await score(task)
    assert (report["status"], report["scorer_package_sha256"]) == ("scored", digest)
    for target, cause in (("fixtures.txt", "the package has changed"), ("../../public/task.json", "leads outside")):
        (package / "key").unlink()
        (package / "key").symlink_to(target)
        report, run = await score(task)
        assert (report["status"], report["scorer_package_sha256"]) == ("scorer_error", "0" * 64)
        assert cause in run["error"]["detail"]


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        ({"task_id": "other"}, "it scores the task 'other'"),
        ({"components": [{"id": "tests", "kind": "deterministic", "weight": 0.9}]}, "add up to 0.9"),
        ({"components": [{"id": "speed", "kind": "performance", "weight": 1}]}, "needs a `performance`"),
        ({"entrypoint": []}, "needs an `entrypoint`"),
        ({"judge": {"criteria": ["tests"]}}, "has no use for `judge`"),
        ({"mode": "agentic"}, "needs a `judge`"),
        (HYBRID | {"judge": JUDGE | {"criteria": ["tests"]}}, "only the judge can score 'style'"),
        (HYBRID | {"judge": JUDGE | {"prompt": "../../public/prompt.txt"}}, "outside the package"),
        (HYBRID | {"judge": JUDGE | {"prompt": "/etc/hostname"}}, "outside the package"),
        (HYBRID | {"judge": JUDGE | {"agent_config": "armed.json"}}, "'runtime.tools.bash' must be False"),
    ],
)
async def test_a_wrong_manifest_runs_nothing(tmp_path, manifest, cause):
    armed = {"runtime": JUDGE_AGENT["runtime"] | {"tools": {"bash": True, "webfetch": False}}}
    write(write_task(tmp_path, **manifest) / "private/scorer", {"armed.json": armed})
    report, run = await score(tmp_path)
    assert (report["status"], "isolation" in run) == ("scorer_error", False)
    assert cause in run["error"]["detail"]


@pytest.mark.parametrize("mode", ["hybrid", "agentic", "deterministic"])
async def test_the_judge_has_no_tools_and_sees_nothing_hidden(tmp_path, judge, mode):
    code = 'report({"id": "tests", "value": 1, "evidence": [open(root["fixtures"] + "/answers").read()]})'
    report, run = await score(write_task(tmp_path, code, **HYBRID | {"mode": mode}))
    (request,) = judge.requests
    told = "\n".join(message.text for message in request.messages)
    assert (request.model, request.tools) == ("pinned", [])
    assert "the candidate')" in told and "Prefer short code." in told
    assert "hidden answer" not in told and "def report" not in told
    assert (report["score_total"], report["passed"], report["judge"]["model"]) == (0.85, True, "openai:pinned")
    assert run["usage"]["judge"]["requests"] == 1


@pytest.mark.parametrize(
    ("reply", "total"),
    [
        (f"```json\n{json.dumps([MET])}\n```", 0.5),
        ({"style": {"verdict": "UNMET", "value": 0.25}}, 0.25),
        ({"criteria": [{"criterion": "style", "verdict": "CANNOT_ASSESS", "value": 1}]}, 0),
        ({"criteria": [MET | {"value": 7}]}, None),
        ({"criteria": [MET | {"id": "tests"}]}, None),
        ("Looks fine to me.", None),
        (ModelReply(status=401), None),
    ],
)
async def test_a_judge_alone(tmp_path, judge, reply, total):
    judge.script = lambda request: reply
    components = [{"id": "style", "kind": "judge", "weight": 1}]
    task = write_task(tmp_path, mode="judge", entrypoint=[], components=components, judge=JUDGE)
    report, run = await score(task, judge_model="anthropic:other")
    assert (report["status"], report.get("score_total")) == ("judge_unavailable" if total is None else "scored", total)
    assert (report["valid"], judge.requests[0].model, "isolation" in run) == (bool(total), "other", False)
    with pytest.raises(UsageError, match="--repeat"):
        await score(task, repeat=2)


async def test_a_judge_is_held_to_the_packages_schema(tmp_path, judge):
    task = write_task(tmp_path, **HYBRID | {"judge": JUDGE | {"output_schema": "/fixtures/reply.json"}})
    write(task / "private/scorer", {"fixtures/reply.json": {"required": ["summary"]}})
    judge.script = lambda request: {"criteria": [MET]} | ({"summary": "ok"} if len(judge.requests) > 1 else {})
    report, _ = await score(task)
    assert report["score_total"] == 0.85
    assert "'summary' is a required property" in judge.requests[1].prompt


@pytest.mark.parametrize(
    ("is_gate", "lapses", "status", "total"),
    [(True, 1, "scored", 1), (True, 3, "judge_unavailable", None), (False, 3, "scored", 0.9)],
)
@pytest.mark.parametrize("lapse", [{}, {"safe": {"verdict": "MET"}}])
async def test_a_criterion_that_the_judge_forgets_is_asked_again_and_never_a_zero(
    tmp_path, judge, lapse, is_gate, lapses, status, total
):
    whole = {"safe": {"value": 1}}
    judge.script = lambda request: {"style": {"value": 1}} | (whole if len(judge.requests) > lapses else lapse)
    components = [
        {"id": "style", "kind": "judge", "weight": 0.9},
        {"id": "safe", "kind": "judge", "weight": 0.1, "hard_gate": is_gate},
    ]
    task = write_task(tmp_path, mode="judge", components=components, judge=JUDGE | {"criteria": ["style", "safe"]})
    report, _ = await score(task)
    assert (report["status"], report.get("score_total")) == (status, total)
    assert "no `value` for safe" in judge.requests[1].prompt


async def test_a_candidate_folder_may_not_hold_the_scorer(tmp_path, judge):
    task = write_task(tmp_path, **HYBRID)
    report, run = await score(task, task)
    assert (report["status"], judge.requests) == ("invalid_candidate_artifact", [])
    assert "holds the scorer" in run["error"]["detail"]


@pytest.mark.parametrize("flag", ["trace", "resources", "keep_sandbox"])
async def test_what_only_an_entrypoint_would_get_is_not_dropped_in_silence(tmp_path, judge, capsys, flag):
    components = [{"id": "style", "kind": "judge", "weight": 1}]
    task = write_task(tmp_path, mode="judge", components=components, judge=JUDGE)
    await score(task, **{flag: flag == "keep_sandbox" or write(tmp_path, {"given.json": {}}) / "given.json"})
    assert f"--{flag.replace('_', '-')} changes nothing" in capsys.readouterr().err


async def test_a_rounding_error_does_not_cost_the_score(tmp_path):
    code = 'report({"id": "tests", "value": 0.1 * 3 / 0.3}, {"id": "rest", "value": 0.3 - 0.1 * 3})'
    components = [{"id": name, "kind": "deterministic", "weight": 0.5} for name in ("tests", "rest")]
    report, _ = await score(write_task(tmp_path, code, components=components))
    assert [each["value"] for each in report["components"]] == [1, 0]


async def test_a_report_too_deep_to_pass_on_is_the_scorers_error(tmp_path):
    code = 'report({"id": "tests", "value": 1, "evidence": json.loads("[" * 400 + "]" * 400)})'
    report, run = await score(write_task(tmp_path, code))
    assert (report["status"], "levels deep" in run["error"]["detail"]) == ("scorer_error", True)
