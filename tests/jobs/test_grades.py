"""A `partial` verdict is no pass, nor is a conversation that nothing graded. A later verdict counts."""

import json
from xml.etree import ElementTree

import pytest

from support.jobs import conversation_case, every_role, latest, read_json, statuses, write_json, write_plan, write_spec
from support.judges import judgement

JUDGE = ["--model", "openai:scripted"]


@pytest.fixture(autouse=True)
def job(tmp_path):
    write_json(tmp_path / "aut.json", {"kind": "script", "turns": [{"reply": "Hello there."}]})
    hosts = [{"id": "aut", "kind": "script", "config_ref": "aut.json"}]
    write_spec(tmp_path, hosts=hosts, review={"gates": {"min_pass_rate": 1.0}})
    write_plan(tmp_path, [conversation_case("talk", success_criteria=list("abcde"))])


def mostly_unmet(request):
    return judgement(request, met=[True, False, False, False, False]) if request.schema_name else every_role(request)


def headline(folder):
    return (folder / "dashboard.html").read_text().partition("<h1>")[2].partition("</h1>")[0]


def test_partial_is_shown_as_such_and_passes_no_gate(ghostlab, model, tmp_path):
    model.script = mostly_unmet
    tested = ghostlab("test", *JUDGE, "--strict", "--junit", "junit.xml")
    assert (tested.code, "PARTIAL talk" in tested.out, "1 partial. Pass rate 0%" in tested.out) == (1, True, True)
    assert statuses(tmp_path) == {"talk": "partial"}
    assert ElementTree.parse(tmp_path / "junit.xml").find(".//failure").get("type") == "partial"
    assert ghostlab("review", "--strict").code == 1
    assert [run["passed"] for run in json.loads(ghostlab("history", "--json").out)["runs"]] == [0]


@pytest.mark.parametrize(
    ("flags", "status", "verdict"), [(JUDGE, "partial", "not-ready"), ([], "ungraded", "inconclusive")]
)
def test_what_an_earlier_release_stored_as_a_pass_reads_rightly(ghostlab, model, tmp_path, flags, status, verdict):
    model.script = mostly_unmet
    ghostlab("test", *(flags or ["--no-judge"]))
    run = latest(tmp_path, "test")
    results, readiness = read_json(run / "results.json"), read_json(run / "readiness.json")
    assert results["results"][0]["status"] == status
    results["results"][0]["status"], figures = "pass", {"executed": 1, "pass_rate": 1.0}
    write_json(run / "results.json", results | figures | {"totals": {"pass": 1}})
    readiness["evidence"] |= figures
    write_json(run / "readiness.json", readiness | {"verdict": "ready", "failures": []})

    ghostlab("dashboard", run)
    assert headline(run) == {"partial": "1 case partial", "ungraded": "Inconclusive"}[status]
    assert json.loads(ghostlab("review", "--json", "--summary", "summary.md").out)["verdict"] == verdict
    assert f"1 {status}." in (tmp_path / "summary.md").read_text()


def test_a_later_verdict_reaches_every_report(ghostlab, model, tmp_path):
    for _ in range(2):
        assert ghostlab("test", *JUDGE, "--strict").code == 0
    base, run = sorted(tmp_path.glob(".ghostlab/test/*"))
    model.script = lambda request: judgement(request, met=False)

    assert ghostlab("evaluate", "--run", next(run.glob("*-talk")), *JUDGE, "--no-cache").code == 1

    assert (headline(base), headline(run)) == ("Ready", "1 case failed")
    assert "<b>0%</b>" in (run / "dashboard.html").read_text()
    assert json.loads(ghostlab("review", "--json").out)["verdict"] == "not-ready"
    assert headline(run) == "Not ready"
    runs = json.loads(ghostlab("history", "--json").out)["runs"]
    assert [(each["verdict"], each["passed"]) for each in runs] == [("ready", 1), ("not-ready", 0)]
    assert ghostlab("compare", "--base", base, "--candidate", run).code == 1


def test_a_later_verdict_reaches_the_dashboard_of_a_single_run(ghostlab, model, tmp_path):
    write_json(tmp_path / "talk.json", conversation_case("talk", success_criteria=["a"])["execution"]["scenario"])
    assert ghostlab("run", "--job", "ghostlab.yaml", "--scenario", "talk.json").code == 0
    (run,) = tmp_path.glob("runs/*")
    assert headline(run) == "Inconclusive"
    model.script = lambda request: judgement(request, met=False)
    ghostlab("evaluate", "--run", run, *JUDGE)
    assert headline(run) == "1 case failed"
