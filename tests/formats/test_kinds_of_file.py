"""Each kind of file that users write, through the function that its commands read it with."""

import json
import shutil
from functools import partial

import pytest
from jsonschema import Draft202012Validator

from ghostlab._internal.inputs.agents import load_agent, read_runner
from ghostlab._internal.records.attempts import read_attempts
from ghostlab.jobs.job import Job
from ghostlab_cli.commands import review_dataset
from ghostlab_formats.conversations.dataset import read_dataset
from ghostlab_formats.conversations.persona import Persona
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.editor_schemas import editor_schema
from ghostlab_formats.parsing.reader import read_data, read_document
from ghostlab_formats.parsing.validation import InputWarning
from ghostlab_formats.parsing.yaml_writer import yaml_text
from ghostlab_formats.scoring.scorer import Scorer
from ghostlab_formats.targets.files import load_target
from ghostlab_formats.trials.policy import Policy
from support.conversations import EXAMPLES, write

CASE = {"id": "a", "persona": "organiser", "scenario": "a"}
# By schema: an example, its reader, and an optional key.
KINDS = {
    "target": ("native.json", load_target, "startup"),
    "spec": ("demo/job.yaml", Job.load, "sandbox"),
    "runner": ("faults/careful.json", read_runner, "timeout_seconds"),
    "agent": ("conversations/agent.json", load_agent, "workspace"),
    "persona": ("datasets/clock/personas/organiser.json", partial(read_document, model=Persona), "dimensions"),
    "scenario": ("faults/lost-answer.json", partial(read_document, model=Scenario), "exercises"),
    "dataset": ("datasets/clock/dataset.json", read_dataset, "created"),
    "scorer": ("scorers/tasks/total/private/scorer/scorer.json", partial(read_document, model=Scorer), "runtime"),
    "attempt": ("attempt.json", lambda path: read_attempts([path]), "cost_usd"),
    "reporting": ("cohort/task/reporting.json", partial(read_document, model=Policy), "contextRules"),
}


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder = shutil.copytree(EXAMPLES, tmp_path_factory.mktemp("files") / "examples")
    write(folder / "native.json", {"id": "café", "transport": "stdio", "connection": {"command": "serve"}})
    write(folder / "attempt.json", {"task_id": "café", "status": "scored", "score": 1})
    return folder


@pytest.mark.parametrize("kind", KINDS)
def test_it_has_a_schema_and_goes_through_the_one_reader(examples, tmp_path, kind):
    name, read, key = KINDS[kind]
    path = shutil.copytree(examples, tmp_path / "Zoë’s 文件") / name
    data, clean = read_data(path), read(path)
    Draft202012Validator(editor_schema(kind)).validate(data)

    path.write_text(path.read_text(encoding="utf-8"), encoding="utf-8-sig", newline="\r\n")
    assert read(path) == clean

    write(path, {other: value for other, value in data.items() if other != key} | {f"{key}x": 1})
    # Other programs write attempts.
    noticed = partial(pytest.warns, InputWarning) if kind == "attempt" else partial(pytest.raises, UsageError)
    with noticed(match=f"Did you mean '{key}'"):
        read(path)

    path.write_text(json.dumps(data)[:-1] + ', "deep": ' + "[" * 5000 + "]" * 5000 + "}")
    with pytest.raises(UsageError, match="200 levels"):
        read(path)


@pytest.mark.parametrize(
    ("kind", "slip", "said"),
    [
        ("scenario", {"expected_outcome": {"must_contain": ["2 kg"]}}, "Did you mean 'must_include'"),
        ("scenario", {"expected_outcome": {"must_not_say": ["PIN"]}}, "Did you mean 'must_not_include'"),
        ("scenario", {"expected": "2 kg"}, "Did you mean 'expected_outcome'"),
        ("scenario", {"assertions": ["2 kg"]}, "Did you mean 'expected_outcome'"),
        ("scenario", {"answer": "2 kg"}, "The keys here are id, title, .* write 'x-answer'"),
        ("dataset", {"cases": [CASE | {"state": "rejected"}]}, r"'cases\[0\].state' .* Did you mean 'status'"),
        ("dataset", {"cases": [CASE | {"skip": True}]}, "Did you mean 'status'"),
        ("runner", {"base_url": "http://127.0.0.1:1"}, "the variable OPENAI_BASE_URL"),
        ("runner", {"timeout": 5}, "Did you mean 'timeout_seconds'"),
        ("runner", {"model_name": "small"}, "Did you mean 'model'"),
        ("target", {"connection": {"command": "serve", "environment": {}}}, "Did you mean 'env'"),
        ("target", {"startup": {"timeout": 5}}, "Did you mean 'timeout_seconds'"),
        ("persona", {"max_turns": 2}, "'max_turns' is not a known key"),
        ("attempt", {"tokens": {"input_tokens": 5}}, "Did you mean 'input'"),
        ("spec", {"test": {"max_cost": 2}}, "'test.max_cost' .* the flag --max-cost"),
        ("spec", {"max_cost": 2}, "the flag --max-cost"),
        ("spec", {"review": {"gates": {"min_passrate": 1}}}, "Did you mean 'min_pass_rate'"),
        ("scenario", {"expected_outcome": {"expected_tool_args": [{"tool": "a", "args": {}}]}}, "'arguments'"),
        ("scenario", {"must_include": ["2 kg"]}, "It belongs under 'expected_outcome'"),
        ("spec", {"review": {"gates": {"no_errors": True}}}, "Did you mean 'no_(ui_console|tool_schema)_errors'"),
        ("spec", {"review": {"min_pass_rate": 1}}, "It belongs under 'review.gates'"),
        ("spec", {"gates": {"min_pass_rate": 1}}, "It belongs under 'review'"),
        ("agent", {"mcps": [{"config_ref": "target.json"}]}, "It belongs under 'inputs'"),
        ("agent", {"runtime": {"backend": "claude", "deny_tool": ["Bash"]}}, "Did you mean 'deny_tools'"),
        ("scorer", {"components": [{"id": "a", "kind": "deterministic", "weight": 1, "gate": True}]}, "hard_gate"),
    ],
)
def test_a_key_that_could_be_a_check_a_limit_or_an_address_is_refused(examples, kind, slip, said):
    name, read, _ = KINDS[kind]
    path = (examples / name).with_name("slip.json")
    write(path, read_data(examples / name) | slip)
    with pytest.raises(UsageError, match=said):
        read(path)


@pytest.mark.filterwarnings("error::ghostlab_formats.parsing.validation.InputWarning")
@pytest.mark.parametrize(
    ("kind", "more"),
    [
        *((kind, {"notes": "Ours", "tags": ["a"], "reviewedBy": "Zoë", "x-limit": 3, "_": 1}) for kind in KINDS),
        ("spec", {"jira": "QA-7", "defaults": {"region": "eu"}}),
        ("persona", {"occupation": "cook"}),
    ],
)
def test_a_note_changes_nothing(examples, kind, more):
    name, read, _ = KINDS[kind]
    path = (examples / name).with_name("noted.json")
    write(path, read_data(examples / name))
    clean = read(path)
    write(path, more | read_data(path))
    assert read(path) == clean


def test_an_mcp_clients_own_keys_are_no_errors(tmp_path):
    own = {"timeout": 60, "disabled": False, "autoApprove": ["a"], "startup_timeout_sec": 5, "oauth": {"scopes": []}}
    write(tmp_path / "mcp.json", {"inputs": [], "mcpServers": {"pantry": {"command": "serve"} | own}})
    assert load_target(tmp_path / "mcp.json").connection.argv == ["serve"]


@pytest.mark.filterwarnings("error::ghostlab_formats.parsing.validation.InputWarning")
def test_a_backends_own_setting_is_no_misspelling(tmp_path):
    write(tmp_path / "aut.json", {"kind": "runtime", "runtime": {"backend": "copilot", "mode": "plan"}})
    assert read_runner(tmp_path / "aut.json").runtime.options == {"mode": "plan"}


def test_a_dataset_in_yaml_is_read_and_keeps_its_comments_when_curated(examples, tmp_path):
    folder = shutil.copytree(examples / "datasets/clock", tmp_path / "clock")
    clean = read_dataset(folder)
    for path in list(folder.rglob("*.json")):
        path.with_suffix(".yaml").write_text("# Mine\n" + yaml_text(read_data(path)), encoding="utf-8")
        path.unlink()
    assert read_dataset(folder) == clean

    review_dataset.command(dataset=folder, reject=[clean.manifest.cases[0].id])
    assert read_dataset(folder).manifest.cases[0].status == "rejected"
    assert (folder / "dataset.yaml").read_text(encoding="utf-8").startswith("# Mine\n")


def test_a_personas_context_is_text_as_it_was_written(tmp_path):
    path = tmp_path / "zoe.yaml"
    path.write_text("id: zoe\nsummary: A cook\ncontext:\n  app: 1.10\n  country: no\n  city:\n  pets: [cat]\n")
    assert read_document(path, Persona).context == {"app": "1.10", "country": "no", "pets": '["cat"]'}
