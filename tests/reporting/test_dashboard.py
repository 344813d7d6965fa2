import base64
import json
import shutil
import sys

import pytest
from playwright.sync_api import expect

from ghostlab_formats.agents.models import Usage
from ghostlab_formats.judging.critique import Assessment
from ghostlab_formats.reports.history import RunPoint
from ghostlab_formats.reports.results import (
    CaseCall,
    ConversationSummary,
    Interaction,
    JudgedItem,
    MessageExcerpt,
    Screenshot,
)
from ghostlab_formats.reports.run_record import RunRecord
from ghostlab_formats.reports.trace import Span
from ghostlab_reporting.dashboard.page import dashboard_html
from support.reports import (
    BOOKSHOP,
    HOSTILE,
    contract,
    finding,
    large_record,
    passing,
    report,
    row,
    save_conversation,
    save_summary,
)

expect.set_options(timeout=60_000)


def record_of(rows, **extra):
    reported = report(rows, **extra.pop("options", {}))
    return RunRecord(results=reported.results, readiness=reported.readiness, **extra)


def record_saying(text):
    """A run in which every text that a server, a model or a user can choose is this one."""
    talk = ConversationSummary(
        **dict.fromkeys(("status", "goal", "persona", "summary"), text),
        turns=1,
        messages=[MessageExcerpt(role=role, content=text, turn=1) for role in ("user", "assistant")],
        judged=[JudgedItem(kind="criterion", text=text, ok=False, evidence=text)],
        critique=Assessment(top_recommendations=[text]),
    )
    fault = finding(place=text, message=text, fix=text, reproduce=text, pointer=text, frames=[{"message": text}])
    case = row(
        text,
        "fail",
        **dict.fromkeys(("suite", "host", "title", "detail", "trace_id"), text),
        findings=[fault],
        calls=[CaseCall(tool=text, turn=1, failed=True, arguments=text, result=text, duration_ms=4)],
        conversation=talk,
        interactions=[Interaction(action=text, ok=True)],
        artifacts={"report": "javascript:window.hacked=1"},
        usage={"agent": Usage(requests=1, input_tokens=10)},
    )
    tools = [{"name": text, "hosts": {"claude": "refuses", text: "drops"}}]
    span = Span(trace_id=text, span_id="1", service=text, name=text, start_ns=0, end_ns=5, error=text)
    return record_of([case], spans=[span], options={"target": text, "contract": contract(tools=tools)})


def shown_cases(page):
    return page.locator(".case > summary b").all_inner_texts()


def test_a_real_check_opens_on_the_verdict_and_what_to_fix(cli, visit, tmp_path):
    cli("check", "--", sys.executable, BOOKSHOP)
    (written,) = tmp_path.rglob("dashboard.html")
    rows = json.loads(written.with_name("results.json").read_text())["results"]
    page = visit(written)
    assert page.inner_text("h1") == "Needs work"
    assert page.locator("main > section").evaluate_all("all => all.map(each => each.id)") == [
        "verdict",
        "repairs",
        "failures",
        "cases",
    ]
    assert "get_copies_for_budget" in page.inner_text(".repairs > li")
    assert page.inner_text("#tool-calls b") == str(sum(len(each.get("calls", [])) for each in rows))
    assert page.inner_text("#conversations b") == "0"
    expect(page.locator("#hosts tr", has_text="search_books")).to_contain_text("refuses")
    page.click("#failures a")
    expect(page.locator(".evidence")).to_contain_text("ZeroDivisionError")
    expect(page.locator(".span").first).to_contain_text("case edge-get-copies-for-budget")

    # The saved trace also has the spans that ended after the page was drawn.
    drawn_by_the_run = page.inner_text("main").partition("TRACE")[0]
    written.unlink()
    assert cli("dashboard", written.parent).returncode == 0
    again = visit(written)
    again.click("#failures a")
    assert again.inner_text("main").partition("TRACE")[0] == drawn_by_the_run


def test_filters_and_search_work_by_keyboard(visit):
    payload = [CaseCall(tool="search", result="a Needle in a payload")]
    rows = [
        row("skipped", "skip"),
        row("fine", calls=payload),
        row("lost", "harness_error"),
        row("bad", "fail", "edge"),
    ]
    page = visit(record_of(rows))
    assert shown_cases(page) == ["bad", "lost", "fine", "skipped"]
    page.focus("#search")
    page.keyboard.type("needle")
    assert shown_cases(page) == ["fine"]
    page.keyboard.type(" haystack")
    assert page.inner_text("#list") == "No case matches."
    page.fill("#search", "")
    for key, expected in [
        ("Tab", None),
        ("e", ["bad"]),
        ("Home", None),
        ("Tab", None),
        ("ArrowRight", ["bad"]),
        ("ArrowRight", ["lost"]),
    ]:
        page.keyboard.press(key)
        assert expected in (None, shown_cases(page))
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".evidence")).to_contain_text("lost to the lab")


def test_foreign_text_stays_text(visit):
    page = visit(record_saying(HOSTILE + "\u202e\ud800"))
    page.click("#failures a")
    spelt_out = HOSTILE.replace("\x1b", r"\x1b") + r"\u202e\ud800"
    for place in (".subject b", ".advice", "#tools code", "#hosts code", ".case b", ".message p", ".call pre", ".span"):
        assert spelt_out in page.text_content(place), place
    assert page.locator("img").count() == 0
    assert page.locator(".facts a").evaluate("link => link.protocol") == "file:"
    assert page.evaluate("window.hacked") is None


@pytest.mark.parametrize("width", [320, 700])
def test_long_words_do_not_widen_a_narrow_screen(visit, width):
    page = visit(record_saying("W" * 300), width)
    page.click("#failures a")
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_the_theme_follows_the_system_and_the_switch(visit):
    def brightness():
        return int(page.evaluate("getComputedStyle(document.body).backgroundColor").split(",")[1])

    page = visit(record_of(passing(1)), color_scheme="dark")
    assert brightness() < 40
    page.click("#theme")
    assert brightness() > 220


def test_a_large_run_draws_a_page_at_a_time_and_searches_all(visit):
    page = visit(large_record(1000))
    assert (page.inner_text("#executed b"), page.locator(".case").count()) == ("1,000 of 1,000", 100)
    page.click("#more")
    assert page.locator(".case").count() == 200
    page.fill("#search", "case-999")
    assert shown_cases(page) == ["case-999"]


def test_the_trend_has_only_runs_with_the_same_filter(visit):
    def earlier(passed, scope=""):
        return RunPoint(
            target="notes", finished_at="2031-01-01", scope=scope, passed=passed, executed=4, distinct_cases=4
        )

    page = visit(record_of(passing(2), earlier_runs=[earlier(1), earlier(2, scope="smoke"), earlier(3)]))
    assert page.get_attribute("#trend svg", "aria-label") == "Pass rates, oldest first: 25%, 75%, 100%"


def test_the_figures_add_up_with_repeats_and_made_up_tools():
    calls = [CaseCall(tool="search"), CaseCall(tool="no_such_tool", failed=True, expected_failure=True)]
    rows = [row("one", attempt=attempt, calls=calls) for attempt in (1, 2)]
    tools = [{"name": "search", "hosts": {"claude": "accepts"}}]
    page = dashboard_html(record_of(rows, options={"contract": contract(tools=tools)}))
    assert "Attempts executed" in page
    assert "<b>4</b>to 1 tool, 0 failed; 2 tried a made-up name" in page


def test_a_run_of_nothing_says_so(visit):
    page = visit(record_of([]))
    assert (page.inner_text("h1"), page.inner_text("#pass-rate b")) == ("Inconclusive", "n/a")


def test_screenshots_travel_in_the_page_and_other_files_do_not(cli, visit, tmp_path):
    folder = tmp_path / "run"
    folder.mkdir()
    visit(record_of([]), width=333).screenshot(path=folder / "before.png")
    shutil.copy(folder / "before.png", tmp_path / "outside.png")
    (folder / "notes.png").write_text("private notes")
    shots = {"widget": ["before.png"], "strays": ["../outside.png", "notes.png"]}
    rows = [
        row(case, screenshots=[Screenshot(label="before", path=path) for path in paths])
        for case, paths in shots.items()
    ]
    (folder / "results.json").write_text(report(rows).results.to_json())
    assert cli("dashboard", folder).returncode == 0
    page = visit((folder / "dashboard.html").rename(tmp_path / "moved.html"))
    assert page.evaluate("data.images") == {
        "before.png": base64.b64encode((folder / "before.png").read_bytes()).decode()
    }
    page.click(".case > summary")
    expect(page.locator(".shots img")).to_have_js_property("naturalWidth", 333)


def test_the_folders_of_ghostlab_show_their_transcripts_and_true_counts(cli, visit, tmp_path):
    calls = [{"tool": "search", "status": "completed", "arguments": {"query": "tea"}}] * 2
    judge = {"verdict": "pass", "criteria": [{"index": 0, "met": True, "evidence": "Tea leaves", "reason": "Named."}]}
    judge["failure_signals"] = [{"index": 0, "triggered": False, "reason": "Nothing is made up."}]
    save_conversation(tmp_path / "runs/one", calls=calls, verdict={"verdict": "pass", "judge": judge})
    summary = save_summary(tmp_path / "runs/summary", [{"case": "one", "verdict": "pass", "run_dir": "old/runs/one"}])
    assert cli("dashboard", ".", cwd=summary).returncode == 0
    page = visit(summary / "dashboard.html")
    assert [page.inner_text(part) for part in ("h1", "#tool-calls b", "#conversations b")] == [
        "1 case passed",
        "2",
        "1",
    ]
    page.click(".case > summary")
    told = ["The judge's reason: Named.", "Quoted: Tea leaves", "The judge's reason: Nothing is made up."]
    assert page.locator(".evidence .checks p").all_inner_texts() == told
    for text in ("Find my note", "Names the note", '{"query": "tea"}'):
        expect(page.locator(".evidence")).to_contain_text(text)


def test_open_hands_the_page_to_the_browser(cli, tmp_path):
    summary = save_summary(tmp_path / "summary", [{"case": "one"}])
    done = cli("dashboard", summary, "--open", env={"BROWSER": "echo opened %s"})
    assert f"opened {(summary / 'dashboard.html').as_uri()}" in done.stdout


def test_the_folder_above_the_runs_gets_a_hint(cli, tmp_path):
    save_summary(tmp_path / "test/2031-notes", [])
    done = cli("dashboard", "test")
    assert (done.returncode, "such as test/2031-notes" in done.stderr) == (2, True)
