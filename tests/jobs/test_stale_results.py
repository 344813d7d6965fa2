"""After a green run, nothing old stands in for what should be new."""

import json
import os
import shutil
import sys

import pytest

from support.jobs import call_case, statuses, write_plan, write_spec
from support.targets import listening, server_command

WAIVED = {"review": {"waived_tools": ["*"]}}


def server_text(*before):
    depot = server_command("depot")
    return "\n".join(["import os, sys", *before, f"os.execv({depot[0]!r}, {depot!r})"])


@pytest.fixture(autouse=True)
def green(ghostlab, tmp_path):
    (tmp_path / "server.py").write_text(server_text("if os.path.exists('broken'): sys.exit(3)"))
    write_spec(tmp_path, [sys.executable, "server.py"], sandbox={"backend": "local"}, **WAIVED)
    write_plan(tmp_path, [call_case("good", "get_depot")])
    assert ghostlab("test", "--strict", "--junit", "junit.xml", "--sarif", "sarif", "--summary", "summary").code == 0


def review(ghostlab, *flags):
    readiness = json.loads(ghostlab("review", "--json", *flags).out)
    return readiness["verdict"], readiness["reasons"][0]


@pytest.mark.parametrize(
    ("file", "old", "new", "name"),
    [
        ("ghostlab.yaml", "server.py", "other.py", "the target"),
        ("server.py", "exit(3)", "exit(4)", "server.py"),
        ("test-plan.yaml", "get_depot", "list_parcels", "the cases"),
    ],
)
def test_an_edit_outdates_the_results_until_it_is_undone(ghostlab, tmp_path, file, old, new, name):
    text = (tmp_path / file).read_text()
    (tmp_path / file).write_text(text.replace(old, new))
    assert review(ghostlab) == ("inconclusive", f"Changed since these results were made: {name}. Run `ghostlab test`.")
    (tmp_path / file).write_text(text + "\n# A remark.\n" * file.endswith(".yaml"))
    assert review(ghostlab)[0] == "ready"


def test_a_job_that_was_moved_keeps_its_verdict(ghostlab, tmp_path, tmp_path_factory):
    moved = shutil.copytree(tmp_path, tmp_path_factory.mktemp("elsewhere") / "job")
    assert review(ghostlab, "--spec", moved / "ghostlab.yaml")[0] == "ready"


@pytest.mark.parametrize("failing", [["discover"], ["test", "--plan", "absent.yaml"]])
def test_a_stage_that_failed_outdates_the_results_until_a_test_ends(ghostlab, tmp_path, failing):
    (tmp_path / "broken").touch()
    assert ghostlab(*failing).code != 0
    verdict, reason = review(ghostlab)
    assert (verdict, f"`ghostlab {failing[0]}` after these results failed" in reason) == ("inconclusive", True)
    (tmp_path / "broken").unlink()
    ghostlab("test")
    assert review(ghostlab)[0] == "ready"


@pytest.mark.parametrize("command", ["check", "test", "review"])
def test_a_command_that_fails_removes_the_earlier_exports_and_no_other_file(ghostlab, tmp_path, command):
    (tmp_path / "summary").write_text("My own notes.")
    ended = ghostlab(
        command, "--spec", "absent.yaml", "--junit", "junit.xml", "--sarif", "sarif", "--summary", "summary"
    )
    assert (ended.code, [(tmp_path / name).exists() for name in ("junit.xml", "sarif")]) == (2, [False, False])
    assert (tmp_path / "summary").read_text() == "My own notes."


def test_resuming_a_finished_pass_calls_the_server_again(ghostlab, tmp_path):
    (tmp_path / "broken").touch()
    assert (ghostlab("test", "--resume", "--strict").code, statuses(tmp_path)) == (1, {"good": "error"})


def test_resuming_a_finished_run_with_a_failure_is_never_a_strict_pass(ghostlab, tmp_path):
    review = {"gates": {"min_pass_rate": 0.5}, "waived_tools": ["*"]}
    write_spec(tmp_path, [sys.executable, "server.py"], sandbox={"backend": "local"}, review=review)
    write_plan(tmp_path, [call_case("good", "get_depot"), call_case("bad", "get_parcel", parcel_id="absent")])
    assert [ghostlab("test", "--strict", *flags).code for flags in ([], ["--resume"])] == [0, 1]
    (tmp_path / "server.py").write_text(server_text())
    assert "a new one starts" in ghostlab("test", "--resume").err


def test_results_stand_only_for_the_address_that_a_variable_gave(ghostlab, tmp_path):
    write_spec(tmp_path, target={"transport": "streamable-http", "connection": {"url": "${ORIGIN}/mcp"}}, **WAIVED)
    discovery = {"id": "lists", "suite": "smoke", "kind": "protocol", "execution": {"type": "discovery"}}
    write_plan(tmp_path, [discovery])
    with listening(server_command("sdk_library", "streamable-http")) as origin:
        os.environ["ORIGIN"] = origin
        assert ghostlab("test", "--strict").code == 0
    os.environ["ORIGIN"] = f"{origin}/other"
    assert "the target's address" in review(ghostlab)[1]
    del os.environ["ORIGIN"]
    assert review(ghostlab)[0] == "ready"
