"""The dashboard says what was tested and why it failed, and keeps the reader's place."""

import json

from playwright.sync_api import expect

from ghostlab_formats.reports.results import CaseCall, ConversationSummary, JudgedItem, MessageExcerpt, excerpt
from ghostlab_formats.reports.run_record import RunRecord
from ghostlab_formats.targets.upstream import UpstreamRequest
from ghostlab_reporting.reports import summarize_dataset
from ghostlab_reporting.tally import run_point
from ghostlab_wire.v1.reporting import SummarizeDatasetRequest
from support.reports import contract, finding, report, row, save_conversation, save_summary
from support.targets import server_command

AMOUNT, SHOP = "The assistant tells the user the true amount", "The assistant tells the user where to buy it"


def talk(case, status="pass", *, unmet=(), said="Done.", verdict=None, judge="openai:judge", **fields):
    conversation = ConversationSummary(
        status="completed",
        verdict=verdict or status,
        messages=[MessageExcerpt(role="user", content="Hi", turn=1), MessageExcerpt(role="assistant", content=said)],
        judged=[JudgedItem(kind="criterion", text=text, ok=False, reason=f"Not in {case}.") for text in unmet],
        tools=["stock_get", "stock_add", "stock_clear"],
        judge_model=judge,
    )
    return row(case, status, "", kind="conversational", conversation=conversation, **fields)


def dataset(rows, **options):
    return summarize_dataset(SummarizeDatasetRequest(dataset="pantry", rows=rows, **options)).summary.to_results()


def states(page):
    rows = page.locator("#tools tr:has(td)").all()
    return {each.locator("th").inner_text(): each.locator(".state").inner_text().strip() for each in rows}


def shown(page):
    return page.locator(".case > summary b").all_inner_texts()


def test_each_listed_tool_has_a_row_and_a_state_and_a_phone_shows_each_host(visit):
    refusal = CaseCall(tool="add", failed=True, expected_failure=True)
    rows = [
        row("get", tool="get", calls=[CaseCall(tool="get"), refusal.model_copy(update={"tool": "no_such_tool"})]),
        row("add", "skip", tool="add", skip_reason="needs_fixture", calls=[refusal] * 3),
        row("clear", "skip", tool="clear", skip_reason="needs_approval"),
        row("sum", "fail", tool="sum", calls=[CaseCall(tool="sum", failed=True)]),
    ]
    hosts = {f"a-host-named-{number}": "rewrites" for number in range(8)}
    tools = [{"name": name, "hosts": hosts} for name in ("get", "add", "clear", "sum", "mail")]
    reported = report(rows, contract=contract(tools=tools), waived_tools=["mail"])
    page = visit(RunRecord(results=reported.results, readiness=reported.readiness))
    assert page.inner_text("#tools-worked") == "1 of 5 tools worked, 1 waived"
    assert states(page) == {
        "sum": "failed",
        "add": "only refused needs real values",
        "clear": "never called not approved",
        "mail": "waived",
        "get": "worked",
    }
    refused = page.locator("#tools tr", has_text="add")
    assert (refused.locator(".chart").inner_text().strip(), refused.locator(".stack .pass").count()) == ("3 refused", 0)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.locator(".scroll").evaluate_all("all => all.map(each => each.scrollWidth - each.clientWidth)") == [0, 0]


def test_a_dataset_run_tells_its_outcomes_and_causes_apart_and_keeps_the_filter_in_its_address(visit):
    calls = [CaseCall(tool="stock_get", turn=1), CaseCall(tool="stock_invent", turn=1, failed=True)]
    rows = [
        talk("amount", "fail", unmet=[AMOUNT], detail=f"Not met: {AMOUNT}", owner="agent"),
        talk("again", "fail", unmet=[AMOUNT], detail=f"Not met: {AMOUNT}. So `pass` does not stand.", owner="agent"),
        talk("shop", "partial", unmet=[SHOP], detail=f"Not met: {SHOP}", owner="agent"),
        talk("crash", "error", detail="It exited."),
        talk("mute", "harness_error", verdict="unscored", owner="judge"),
        row("lost", "harness_error", ""),
        talk("bare", "ungraded", said=excerpt("long " * 1000)),
        talk("fine", calls=calls, said="The <b>Rice</b> (2 kg) is there."),
    ]
    page = visit(RunRecord(results=dataset(rows)), color_scheme="dark")
    assert page.inner_text("h1") == "2 cases failed, 1 errored, 1 partial"
    assert page.inner_text("#tools-worked") == "1 of 3 tools worked"
    assert list(states(page)) == ["stock_add", "stock_clear", "stock_get"]
    causes = [each.locator("a").all_inner_texts() for each in page.locator("#failures li").all()]
    assert causes == [["amount", "again"], ["shop"], ["crash"]]
    assert "task-completion" in page.inner_text("#failures li")
    for word, case in {"partial": "shop", "unscored": "mute", "ungraded": "bare", "lost to the lab": "lost"}.items():
        assert f"1 {word}" in page.inner_text("#executed")
        page.locator("#status label", has_text=word).click()
        assert (shown(page), page.get_attribute(".case .mark", "aria-label")) == ([case], word)

    page.click("#status label")
    for hidden in ("conversational", "criterion", "transcript", "outcome"):
        page.fill("#search", hidden)
        assert shown(page) == []
    assert "very long text in 1 of the other cases" in page.inner_text("#unsearched")
    page.fill("#search", "rice (2")
    page.click(".case > summary")
    expect(page.locator(".message mark")).to_have_text(["Rice", "(2"])
    page.click("#theme")
    page.click("#failures a")
    assert shown(page) == ["amount"]
    page.go_back()
    for _ in ("after Back", "after a reload"):
        expect(page.locator("#search")).to_have_value("rice (2")
        assert (shown(page), page.evaluate("document.documentElement.style.colorScheme")) == (["fine"], "light")
        page.reload()


def test_the_middle_of_a_long_reply_is_found(cli, visit, tmp_path):
    save_conversation(tmp_path / "runs/one", reply="Well. " * 2000 + "A needle. " + "So. " * 2000)
    summary = save_summary(tmp_path / "runs/summary", [{"case": "one", "run_dir": "runs/one"}])
    assert cli("dashboard", summary).returncode == 0
    page = visit(summary / "dashboard.html")
    page.fill("#search", "needle")
    expect(page.locator(".gist mark")).to_have_text("needle")
    page.click(".case > summary")
    page.locator(".message").last.scroll_into_view_if_needed()
    expect(page.locator(".message mark")).to_be_in_viewport()


def test_the_trend_leaves_out_runs_with_other_cases_or_another_kind_of_grading(visit):
    judged = dataset([talk("a"), talk("b", "fail")])
    others = [dataset([talk("a")], is_subset=True), dataset([talk("a", judge=""), talk("b", judge="")])]
    points = [run_point(results, None) for results in (judged, *others)]
    assert [point.scope for point in points] == ["", "a", "no judge"]
    page = visit(RunRecord(results=judged, earlier_runs=points))
    assert page.get_attribute("#trend svg", "aria-label") == "Pass rates, oldest first: 50%, 50%"


def test_a_stateful_finding_reads_as_a_story(cli, visit, tmp_path):
    cli(
        "check",
        "--case=edge-update-issue-state",
        "--",
        *server_command("tracker", "drops_zero", "only=create_issue,get_issue,update_issue"),
    )
    (written,) = tmp_path.rglob("dashboard.html")
    (found,) = (
        each for each in json.loads(written.with_name("readiness.json").read_text())["findings"] if "steps" in each
    )
    story = visit(written).locator("#repairs .story")
    assert story.locator("li b").all_inner_texts() == [step["tool"] for step in found["steps"]]
    assert story.locator(".reply").count() == len(found["steps"])
    assert story.locator(".fed").last.inner_text().endswith("from call 1, create_issue")
    assert story.locator(".feed").count() == story.locator(".fed").count()
    assert story.locator(".diff em").all_inner_texts() == ["0", "3"]


def test_only_what_differs_is_marked_and_each_call_has_its_upstream_requests(visit):
    sent = [UpstreamRequest(method="GET", url="https://api.test/stock", status=status) for status in (503, None)]
    call = CaseCall(tool="list", upstream=sent)
    wrong = finding(
        "assertion_failed", expected='/item to equal {"name": "rice", "kg": 2}', got='{"name": "rice", "kg": 3}'
    )
    stale = finding("delete_ignored", expected='the result not to contain "rice"', got='["tea", "rice"]')
    stale = stale.model_copy(update={"steps": [{"tool": "list"}], "replies": [call.to_data()]})
    reported = report([row("a", "fail", findings=[wrong, stale], calls=[call])])
    page = visit(RunRecord(results=reported.results))
    page.click(".case > summary")
    expect(page.locator(".diff em")).to_have_text(["2", "3", '"rice"', "rice"])
    lines = [f"{status} GET https://api.test/stock made up by the lab" for status in (503, "no answer")]
    for place in (".story li", ".call"):
        expect(page.locator(f"{place} .upstream > div")).to_have_text(lines)
