import json
import shutil

import pytest

from ghostlab_formats.conversations.dataset import read_dataset
from ghostlab_formats.errors import UsageError
from support.programs import ROOT


@pytest.fixture
def clock(tmp_path):
    shutil.copytree(ROOT / "docs/examples/datasets", tmp_path, dirs_exist_ok=True)
    return tmp_path / "clock"


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_curation_keeps_the_users_keys_and_decides_what_runs(cli, clock):
    edit(clock / "dataset.json", owner="qa")
    done = cli(
        *[
            "review-dataset",
            "--dataset",
            "clock",
            "--profile",
            "capabilities.json",
            "--reject",
            "call-in-lima",
            "--approve",
        ]
    )
    assert "1 of 2 tools exercised. Not exercised: convert_time." in done.stdout
    assert json.loads((clock / "dataset.json").read_text())["owner"] == "qa"
    assert [(case.id, case.status) for case in read_dataset(clock).selected()] == [("now-in-tokyo", "approved")]
    report = json.loads((clock / "review.json").read_text())
    assert (report["totals"]["by_status"], report["flags"]) == ({"approved": 1, "rejected": 1}, [])


def test_flags(cli, clock):
    twin = {"goal": "Learn whether Tokyo is still at work", "opening_message": "What time is it in Tokyo now?"}
    edit(clock / "scenarios/call-in-lima.json", exercises=["set_alarm"], **twin)
    shutil.copy(clock / "personas/organiser.json", clock / "personas/idle.json")
    report = json.loads(cli("review-dataset", "--dataset", "clock", "--profile", "capabilities.json", "--json").stdout)
    kinds = [flag["kind"] for flag in report["flags"]]
    assert kinds == ["near_duplicate", "unknown_tool_exercised", "persona_without_scenarios"]


def test_a_mistyped_id_changes_nothing(cli, clock):
    before = (clock / "dataset.json").read_text()
    done = cli("review-dataset", "--dataset", "clock", "--approve", "now-in-tokyo", "--reject", "call-in-lim")
    assert (done.returncode, "Did you mean 'call-in-lima'?" in done.stderr) == (2, True)
    assert (clock / "dataset.json").read_text() == before


def test_a_missing_file_is_named_with_its_case(clock):
    (clock / "scenarios/call-in-lima.json").unlink()
    with pytest.raises(UsageError, match=r"'call-in-lima' needs scenarios/call-in-lima\.json"):
        read_dataset(clock)
