import json
import sys
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from ghostlab._internal.records.rollouts import write_rollouts
from ghostlab._internal.records.runs import read_run
from ghostlab_formats.checks.findings import BaselineEntry
from ghostlab_formats.reports.results import Results, Screenshot
from ghostlab_formats.security.secrets import Secrets
from support.reports import BOOKSHOP, HOSTILE, contract, finding, passing, report, row, run_request, save_conversation

ALL = ("junit", "sarif", "summary")


def test_check_writes_the_three_exports(any_cli, tmp_path):
    flags = ["--junit", "ci/junit.xml", "--sarif", "ci/found.sarif", "--summary", "ci/summary.md"]
    done = any_cli("check", *flags, "--", sys.executable, BOOKSHOP)
    assert (done.returncode, "Verdict: needs-work" in done.stdout) == (1, True), done.stderr
    junit = ElementTree.parse(tmp_path / "ci/junit.xml")
    assert [test.get("name") for test in junit.iterfind(".//testcase[error]")] == [
        "edge-get-copies-for-budget-valid-input@direct-mcp"
    ]
    (run,) = json.loads((tmp_path / "ci/found.sarif").read_text())["runs"]
    levels = {result["ruleId"]: result["level"] for result in run["results"]}
    assert levels.items() >= {"server_crashed": "error", "array_without_items": "warning"}.items()
    assert {rule["id"] for rule in run["tool"]["driver"]["rules"]} == set(levels)
    assert "**Verdict: needs-work**" in (tmp_path / "ci/summary.md").read_text()
    (readiness,) = (path.read_text() for path in tmp_path.rglob("readiness.md"))
    assert "tokens to every model request" in readiness
    assert "| refuses |" in readiness


def test_junit_counts_each_outcome_once():
    rows = [*passing(2), row("f", "fail"), row("e", "error"), row("h", "harness_error"), row("s", "skip")]
    suite = ElementTree.fromstring(report(rows, exports=ALL).exports["junit"]).find("testsuite[@name='smoke']")
    assert [suite.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["6", "1", "2", "1"]


@pytest.mark.parametrize(
    ("rows", "findings", "red"),
    [(passing(1), [], False), ([], [], True), ([row("s", "skip")], [], True), (passing(1), [finding()], True)],
)
def test_junit_is_red_whenever_the_verdict_is_not_ready(rows, findings, red):
    root = ElementTree.fromstring(report(rows, contract=contract(*findings), exports=ALL).exports["junit"])
    assert ((root.get("failures"), root.get("errors")) != ("0", "0")) == red


def test_sarif_leaves_out_the_baseline_and_names_a_failure_with_no_finding():
    baseline = [BaselineEntry(kind="server_crash", reason="known")]
    reported = report(
        [row("f", "fail")], contract=contract(finding()), baseline=baseline, spec_path="my job/job.yaml", exports=ALL
    )
    (failed,) = json.loads(reported.exports["sarif"])["runs"][0]["results"]
    assert failed["ruleId"] == "case_failed"
    assert failed["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "my%20job/job.yaml"


def test_sarif_lets_github_tell_alerts_apart_and_rank_those_of_security():
    def run(message):
        leaks = [finding("secret_leaked", place=f"tool:{name}", message=message) for name in "ab"]
        return json.loads(report([], contract=contract(*leaks), exports=ALL).exports["sarif"])["runs"][0]

    first, later = (
        [result["partialFingerprints"]["primaryLocationLineHash"] for result in run(message)["results"]]
        for message in ("one wording", "another")
    )
    assert (len(set(first)), first) == (2, later)
    assert run("")["tool"]["driver"]["rules"][0]["properties"] == {"tags": ["security"], "security-severity": "8.0"}


@pytest.mark.parametrize("text", [HOSTILE + "\0", "a\n\n# title\n```\n<b>x</b>", "`|` *x* ![i](y) \\| <i>"])
def test_foreign_text_stays_text(text):
    fault = finding(place=text, message=text, fix=text, reproduce=text)
    rows = [row(text, "fail", text, detail=text, findings=[fault], attempt=n) for n in (1, 2)]
    reported = report(
        rows, target=text, exports=ALL, contract=contract(tools=[{"name": text, "hosts": {"a": "drops"}}])
    )
    assert ElementTree.fromstring(reported.exports["junit"]).get("failures") == "4"
    pages = [reported.exports["summary"], *(page for name, page in reported.files.items() if name.endswith(".md"))]
    for page in pages:
        html = MarkdownIt().enable("table").render(page)
        assert html.count("<h1>") == 1
        assert not [tag for tag in ("<img", "<a ", "<b>", "<i>", "<em>", "</script", "<!--", "\x1b") if tag in html]


async def test_no_spelling_of_a_secret_survives_escaping(lab, tmp_path):
    secret = "_first*<second>'third"
    secrets = Secrets({"TOKEN": secret})
    secrets.take("TOKEN")
    rows = [row("leak", "fail", detail=f"it said {secret}", findings=[finding(message=secret)])]
    reply = await lab.run(run_request(rows, exports=ALL), folder=tmp_path, secrets=secrets)
    texts = [*reply.exports.values(), *(path.read_text() for path in tmp_path.iterdir())]
    assert "${TOKEN}" in (tmp_path / "dashboard.html").read_text()
    assert not [text for text in texts if "third" in text]


async def test_the_run_embeds_its_screenshots_and_survives_an_expired_one(lab, tmp_path):
    blob = await lab.upload(b"picture")
    expired = blob.model_copy(update={"digest": "0" * 64})
    shots = [Screenshot(label="a", path="a.png", blob=blob), Screenshot(label="b", path="b.png", blob=expired)]
    await lab.run(run_request([row("widget", screenshots=shots)]), folder=tmp_path)
    assert '"images":{"a.png":"cGljdHVyZQ=="}' in (tmp_path / "dashboard.html").read_text()


async def test_a_rollout_holds_the_whole_conversation(tmp_path):
    save_conversation(tmp_path / "talk", reply="word " * 2000 + "the very end")
    results = Results(id="notes", results=[row("talk", artifacts={"run_dir": "talk"})])
    (tmp_path / "results.json").write_text(results.to_json())
    await write_rollouts(tmp_path, read_run(tmp_path).results)
    assert "the very end" in (tmp_path / "talk/rollout.html").read_text()
    assert (tmp_path / "talk/rollout.pdf").read_bytes().count(b"/Type /Page\n") > 1
