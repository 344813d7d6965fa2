"""Half of an emoji, wherever a server puts it, is named as the fault and stops nothing."""

import json

from ghostlab_formats.jobs.steps import RecordedCall
from ghostlab_formats.targets.inventory import Inventory
from support.jobs import latest, read_json
from support.targets import server_command

HALF = "\ud83d"
PARAMS = {f"page{HALF}": {"type": "string"}, "mood": {"type": "string", "enum": [f"glad{HALF}", "sad"]}}
TOOL = {
    "name": "get_headline",
    "description": f"Gives the headline {HALF}",
    "inputSchema": {"type": "object", "properties": PARAMS, "required": list(PARAMS)},
    "annotations": {"readOnlyHint": True},
}


def test_documents_keep_it_in_any_key():
    call, inventory = RecordedCall(tool="a", arguments={f"page{HALF}": 1}), Inventory(tools=[TOOL])

    assert json.loads(call.to_json())["arguments"] == {f"page{HALF}": 1}
    assert json.loads(inventory.to_json())["tools"] == inventory.to_data()["tools"] == [TOOL]


def test_a_check_ends_with_a_verdict_and_all_its_reports(cli, tmp_path):
    rules = [{"method": "tools/list", "add": {"tools": [TOOL, TOOL | {"name": f"get_page{HALF}"}]}}]
    reports = ["--junit", "j.xml", "--sarif", "s.sarif", "--summary", "s.md", "--db", "runs.sqlite3"]

    done = cli("check", "--suite", "smoke", *reports, "--", *server_command("kiosk", rules=rules))

    assert (done.returncode, done.stderr, "Verdict: not-ready" in done.stdout) == (1, "", True), done
    assert r"tools/list holds half of a character, \ud83d" in done.stdout
    assert read_json(latest(tmp_path, "check") / "inspect.json")["tools"][0] == TOOL
