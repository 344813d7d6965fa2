"""What a user types into test-plan.yaml, through every command that writes or runs it."""

import os
import re

from ghostlab.jobs.editing import save_plan
from ghostlab_formats.jobs.plan import Plan
from ghostlab_formats.parsing.reader import read_data, read_document
from ghostlab_models.scripted import ScriptedEndpoint
from support.jobs import every_role, latest, read_json, write_spec

EDITED = "smoke-call-get-parcel"
BY_HAND = """\
# Ours
notes:
- A note that an editor
  has wrapped.
cases:
  - {id: 7, suite: smoke, kind: protocol, execution: {type: discovery}}  # quick

  # The desk's call
  - id: desk
    suite: smoke
    kind: protocol
    owner: Zoë
    execution:
      type: tool_call
      arguments: {version: 1.10, zip: 007}
      # expect: {no_error: true}
"""


def cases_in(path):
    return {case["id"]: case for case in read_data(path)["cases"]}


def test_copies_arguments_and_comments_are_kept_and_sent(ghostlab, tmp_path):
    write_spec(tmp_path)
    assert ghostlab("discover").code == ghostlab("plan").code == 0
    path = tmp_path / "test-plan.yaml"
    text = path.read_text()
    planned = re.search(rf"- id: {EDITED}\n(?:  .*\n)+", text)[0]
    edited = re.sub(r"parcel_id: .*", "parcel_id: absent  # must exist", planned)
    copied = re.sub(r"parcel_id: .*", "parcel_id: lost", planned).replace(EDITED, "my-copy")
    mine = f"# Asked for by support\n{edited}\n# A second one\n{copied}"
    path.write_text("# Reviewed in March\n" + text.replace(planned, mine))

    for command, flags in (("test", ["--case", EDITED, "--case", "my-copy"]), ("check", ["--spec", "ghostlab.yaml"])):
        ghostlab(command, *flags)
        rows = {row["case"]: row for row in read_json(latest(tmp_path, command) / "results.json")["results"]}
        for case, parcel in ((EDITED, "absent"), ("my-copy", "lost")):
            calls = read_json(latest(tmp_path, command) / rows[case]["artifacts"]["calls"])["calls"]
            assert (rows[case]["status"], calls[-1]["arguments"]) == ("fail", {"parcel_id": parcel})

    for flags in (["--approve"], []):
        assert ghostlab("plan", *flags).code == 0
        assert path.read_text().startswith("# Reviewed in March\n")
        assert mine.replace("status: proposed", "status: approved") in path.read_text()


def test_a_plan_written_by_hand_gains_only_what_changed(tmp_path):
    path = tmp_path / "test-plan.yaml"
    path.write_text(BY_HAND, encoding="utf-8")
    plan = read_document(path, Plan)
    before = plan.to_data()
    plan.curate("approved", [])
    # An edit that is saved while the command runs.
    path.write_text(BY_HAND.replace("Zoë", "Ana"), encoding="utf-8")

    save_plan(path, plan, before)

    expected = BY_HAND.replace("Zoë", "Ana").replace("editor\n  has", "editor has")
    assert path.read_text().startswith(expected.replace("}}  #", "}, status: approved}  #") + "    status: approved\n")
    assert read_data(path)["suites"]["smoke"] == {"cases": 2, "approved": 2}


def under_the_same_names(request):
    answer = every_role(request)
    for kind, key in (("personas", "name"), ("scenarios", "title")):
        for draft in answer.get(kind, []):
            draft[key] = "Same"
    return answer


def test_scenarios_that_a_model_wrote_anew_need_a_new_approval(ghostlab, tmp_path):
    def unapproved():
        return [key for key, case in cases_in(tmp_path / "test-plan.yaml").items() if case["status"] != "approved"]

    write_spec(tmp_path, generation={"model": "openai:m", "personas": 1, "scenarios_per_persona": 1})
    with ScriptedEndpoint(under_the_same_names) as endpoint:
        os.environ.update(endpoint.env)
        for command in (["discover"], ["plan"], ["plan", "--approve"], ["plan", "--no-generate"], ["plan"]):
            assert ghostlab(*command).code == 0
        assert unapproved() == []

        assert "proposed again: semantic-gen-same--same." in ghostlab("plan", "--regenerate").out

    assert unapproved() == ["semantic-gen-same--same"]


def test_an_edit_to_the_scenario_of_an_agents_test_is_not_overwritten(ghostlab, tmp_path):
    def plan_with(goal):
        write_spec(tmp_path, target={}, agent={"runner": {"kind": "mock"}, "tests": [{"id": "a", "goal": goal}]})
        return ghostlab("plan")

    assert plan_with("Greet").code == plan_with("Wave").code == 0
    file = tmp_path / "scenarios/a.json"
    file.write_text(edited := file.read_text().replace("Wave", "Bow"))

    refused = plan_with("Wave")

    assert (refused.code, "scenarios/a.json was edited" in refused.err, file.read_text()) == (2, True, edited)
    assert plan_with("Bow").code == 0
