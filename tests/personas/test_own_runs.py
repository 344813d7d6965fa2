import json
import sys

import pytest

from ghostlab._internal.inputs.participants import ParticipantResolver
from ghostlab._internal.trials.outcome import update_outcome
from ghostlab._internal.trials.task import read_task
from ghostlab_formats.errors import UsageError
from ghostlab_formats.judging.verdict import CaseVerdict
from ghostlab_formats.reports.outcome import CaseRef
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.trials.facts import output_files
from ghostlab_models.scripted import ModelReply
from ghostlab_planner.judged_conversation import _run
from ghostlab_wire.v1.planner import Judging
from support.conversations import (
    EXAMPLES,
    GET_RICE,
    PANTRY,
    converse,
    hold,
    scenario,
    script,
    target,
    write,
    write_dataset,
)
from support.jobs import conversation_case, latest, write_plan, write_spec
from support.trials import SCHEMA, facet, output

OUTPUT = "verifier/structured_output.json"
ASSERTS = scenario(expected_outcome={"must_include": ["2 kg"]})


@pytest.fixture
def task(tmp_path):
    (tmp_path / "task").mkdir()
    return tmp_path / "task"


@pytest.fixture
def trial(work, task, endpoint, monkeypatch):
    """Holds a conversation under the task, and gives its row and its JSON files."""
    for name, value in endpoint.env.items():
        monkeypatch.setenv(name, value)

    async def run(story=ASSERTS, **options):
        request, files = await converse(work, script(GET_RICE), story, **options), {}
        if any(task.iterdir()):
            request.participants.task = await read_task(task, ParticipantResolver(work.put_blob, Secrets()))
        row = await _run(work, CaseRef(case="rice"), request, Judging(only_assertions=True), "", files)
        return row, {name.partition("/")[2]: json.loads(text) for name, text in files.items() if name.endswith(".json")}

    return run


def values(output):
    return {facet["key"]: facet["value"] for context in output["contexts"] for facet in context["facets"]}


def write_verifier(task, code, **settings):
    (task / "tests").mkdir()
    (task / "tests/test.sh").write_text(code)
    (task / "task.toml").write_text("[verifier]\n" + "".join(f"{key} = {value}\n" for key, value in settings.items()))


async def test_a_plain_conversation_is_a_trial_and_asks_no_model(trial, endpoint):
    _, files = await trial()
    facts = values(files[OUTPUT])
    wanted = ("outcome_status", "conversation_path", "message_count", "tool_call_count", "tools_used")
    assert [facts[key] for key in wanted] == ["resolved", "direct_resolution", 2, 1, ["stock_get"]]
    assert (files[OUTPUT]["presenceCheck"]["passed"], endpoint.requests) == (True, [])


async def test_an_outcome_is_missing_until_there_is_a_verdict(work, tmp_path):
    conversation = await hold(work, script(GET_RICE))
    for name, text in output_files(conversation, None, output(facet("extra", 1))).items():
        write(tmp_path / name, json.loads(text))
    assert values(json.loads((tmp_path / OUTPUT).read_text()))["outcome_status"] is None
    update_outcome(tmp_path, conversation, CaseVerdict(verdict="partial"))
    facts = values(json.loads((tmp_path / OUTPUT).read_text()))
    assert (facts["outcome_status"], facts["extra"]) == ("partially_resolved", 1)


async def test_a_conversation_that_the_emulated_user_broke_off_is_not_counted(trial, endpoint):
    endpoint.script = lambda _: ModelReply(status=401)
    row, files = await trial(user={"kind": "builtin", "model": "openai:user"})
    assert (row.status, files[OUTPUT]["presenceCheck"]["passed"]) == ("harness_error", False)


@pytest.mark.parametrize(
    ("reply", "answers"),
    [
        (
            'Sure: {"overallExperienceRating": 12, "reason": "Quick.", "wouldReturn": "Yes"}',
            {"reason": "Quick.", "wouldReturn": "yes"},
        ),
        ("It was fine.", {}),
        (ModelReply(status=401), {}),
    ],
)
async def test_the_self_report_keeps_what_the_user_answered_and_never_costs_the_case(
    trial, task, endpoint, reply, answers
):
    (task / "self_report_schema.yaml").write_text(SCHEMA)
    endpoint.script = lambda request: reply if "wouldReturn" in request.prompt else "REHEARSAL_DONE"
    row, files = await trial(user={"kind": "builtin", "model": "openai:user"})
    assert (row.status, files["verifier/user_feedback.json"]) == ("pass", answers)
    assert "2 kg of rice" in endpoint.requests[-1].prompt


async def test_the_verifier_adds_facets_from_a_sandbox(trial, task, tmp_path):
    private = write(tmp_path / "private.json", {})
    facets = (
        facet("saw_rice", "%s"),
        facet("saw_private", "%s"),
        facet("outcome_status", "%s"),
        facet("ratio", float("nan")),
    )
    added = json.dumps(output(*facets, key="task_outcome.primary"))
    seen = f'"$(grep -c -m1 "2 kg" "$GHOSTLAB_TRIAL/conversation.json")" "$(cat {private})" "$MOOD"'
    write_verifier(task, f"printf '{added}' {seen} > \"$GHOSTLAB_OUTPUT\"", env='{MOOD = "escalated"}')
    row, files = await trial()
    facts = values(files[OUTPUT])
    assert [facts[key] for key in ("saw_rice", "saw_private", "outcome_status")] == ["1", "", "escalated"]
    assert (row.status, "NaN cannot be counted" in files[OUTPUT]["problems"][0]) == ("pass", True)


@pytest.mark.parametrize(
    ("code", "settings", "cause", "status"),
    [
        ("echo no luck >&2; exit 3", {}, "exited with 3. no luck", "harness_error"),
        ("true", {}, "wrote no file", "pass"),
        ('echo { > "$GHOSTLAB_OUTPUT"', {}, "not valid JSON", "pass"),
        ("sleep 600", {"timeout_sec": 0.2}, "over 0.2 s", "harness_error"),
    ],
)
async def test_a_verifier_that_breaks_gives_no_pass_and_leaves_our_own_facts(
    trial, task, code, settings, cause, status
):
    write_verifier(task, code, **settings)
    row, files = await trial()
    assert (row.status, values(files[OUTPUT])["outcome_status"]) == (status, "resolved")
    assert cause in files[OUTPUT]["problems"][0]


@pytest.mark.parametrize("story", [ASSERTS, scenario()])
async def test_a_verifier_that_exits_1_fails_the_case(trial, task, story):
    write_verifier(task, "echo the ticket is open >&2; exit 1")
    row, files = await trial(story)
    assert (row.status, row.owner, files["verdict.json"]["gates"]) == ("fail", "undetermined", ["end_state"])
    assert "the ticket is open" in row.detail


@pytest.mark.parametrize("works", [True, False])
async def test_signals_are_facets_if_the_model_gives_them(trial, task, endpoint, works):
    asked = [{"key": key, "description": "Did it?"} for key in ("gave_amount", "apologized")]
    write(task / "signals.yaml", {"model": "openai:reader", "signals": asked})
    readings = [{"key": "gave_amount", "value": True if works else "perhaps"}, {"key": "apologized", "value": None}]
    endpoint.script = lambda _: {"signals": readings}
    row, files = await trial()
    facts = values(files[OUTPUT])
    assert (row.status, facts.get("gave_amount"), facts.get("apologized")) == ("pass", "true" if works else None, None)
    assert (len(files[OUTPUT]["problems"]), row.usage["judge"].requests) == (not works, len(endpoint.requests))


async def test_a_broken_task_is_refused_before_the_run(work, task):
    resolver = ParticipantResolver(work.put_blob, Secrets())
    with pytest.raises(UsageError, match="this is not a task"):
        await read_task(task, resolver)
    (task / "tests").mkdir()
    with pytest.raises(UsageError, match=r"no test\.sh"):
        await read_task(task, resolver)


def test_a_run_counts_its_own_conversations_and_each_persona_once(any_cli, tmp_path):
    dataset = write_dataset(tmp_path / "dataset", [ASSERTS])
    write(dataset / "personas/cook.json", {"id": "cook", "summary": "Cooks", "dimensions": {"units": "Imperial"}})
    user = {"kind": "process", "command": [sys.executable, str(EXAMPLES / "cohort/user.py")]}
    files = {"--target": target(), "--aut-runner": script(GET_RICE), "--user-runner": user}
    flags = [each for flag, data in files.items() for each in (flag, write(tmp_path / f"{flag[2:]}.json", data))]
    ran = any_cli(
        "run-dataset", "--dataset", dataset, *flags, "--task", EXAMPLES / "cohort/task", "--repeat", "2", "--json"
    )
    folder = tmp_path / json.loads(ran.stdout)["run_dir"]
    (folder.parent / "from-another-run").mkdir()
    assert any_cli("aggregate", folder).stderr == ""
    result = json.loads((folder / "aggregation.json").read_text())
    fields = {field["facetKey"]: field for field in result["fields"]}
    assert (result["coverage"]["trialCount"], result["personas"]["count"]) == (2, 1)
    assert fields["overall_experience_rating"]["numerical"]["counts"] == [{"value": "5", "count": 2}]
    assert fields["task_own_units"]["categorical"]["counts"] == [{"value": "false", "count": 2}]


def test_a_jobs_test_run_takes_its_task_from_the_spec(cli, task, tmp_path):
    write_verifier(task, f"echo '{json.dumps(output(facet('extra', 7)))}' > \"$GHOSTLAB_OUTPUT\"")
    write(tmp_path / "aut.json", script(GET_RICE))
    write_spec(
        tmp_path, PANTRY, hosts=[{"id": "aut", "kind": "script", "config_ref": "aut.json"}], test={"task": "task"}
    )
    write_plan(tmp_path, [conversation_case("rice", expected_outcome={"must_include": ["2 kg"]})])
    cli("test")
    ended = cli("aggregate", latest(tmp_path, "test"))
    assert (ended.stderr, "1 of 1 trial counted" in ended.stdout) == ("", True)
    fields = json.loads((latest(tmp_path, "test") / "aggregation.json").read_text())["fields"]
    assert [field["numerical"]["avg"] for field in fields if field["facetKey"] == "extra"] == [7]
