import pytest
from playwright.sync_api import expect

from ghostlab_formats.document import utf8
from ghostlab_reporting.personas.page import report_html
from support.reports import HOSTILE
from support.trials import aggregation_of, cooks, facet, output, text, write_cooks, write_policy, write_trial


@pytest.fixture
def report(visit, tmp_path):
    def open_report(aggregation=None, tab="General", **options):
        (tmp_path / "report.html").write_bytes(utf8(report_html(aggregation or aggregation_of(tmp_path))))
        page = visit(tmp_path / "report.html", **options)
        page.get_by_role("tab", name=tab).click()
        expect(page.get_by_role("tabpanel", name=tab)).to_be_visible()
        return page

    return open_report


def test_the_three_tabs_work_by_keyboard_and_fit_a_phone(report, tmp_path):
    write_cooks(tmp_path)
    page = report(width=360, color_scheme="dark")
    for shown in ("Why that score?", "What differs", "Reasons by skill", "Why that score?"):
        expect(page.get_by_role("tabpanel")).to_contain_text(shown)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.keyboard.press("ArrowRight")


def test_any_of_many_dimensions_can_be_explored_and_a_gap_leads_to_its_table(report, tmp_path):
    write_cooks(tmp_path, 90, dimensions=300, effect=3)
    aggregation = aggregation_of(tmp_path)
    assert "trait_293" not in str(aggregation.contexts)
    page = report(aggregation, "Persona")
    assert page.locator("table").count() == 5
    page.fill("#find", "trait 293")
    expect(page.locator("#explored th").first).to_have_text("Trait 293")
    assert sum(map(int, page.locator("#explored td:nth-child(2)").all_inner_texts())) == 90
    page.locator("#gaps button", has_text="Outcome status by Skill").click()
    expect(page.locator("#explored h3")).to_have_text("Outcome status differs")
    assert page.locator("#explored tbody th").all_inner_texts() == ["Novice", "Home cook", "Chef"]
    tracks = page.locator("#explored .meter").evaluate_all("all => all.map(each => each.offsetWidth)")
    assert (len(tracks) > 3, len(set(tracks))) == (True, 1)
    page.go_back()
    for _ in ("after Back", "after a reload"):
        expect(page.locator("#explored th").first).to_have_text("Trait 293")
        expect(page.locator("#find")).to_have_value("trait 293")
        page.reload()
    page.locator("footer").scroll_into_view_if_needed()
    page.get_by_role("tab", name="General").click()
    expect(page.locator("h1")).to_be_in_viewport()


def test_the_page_computes_the_tables_that_the_file_holds(report, tmp_path):
    personas = [persona for _, persona, _ in cooks(9)]
    for number, (facts, _, feedback) in enumerate(cooks(24)):
        write_trial(tmp_path, number, facts, personas[number % 9], feedback, persona=f"p{number % 9}")
    aggregation = aggregation_of(tmp_path)
    page = report(aggregation)
    tables = [
        (context["key"], table) for context in aggregation.contexts for table in context["personaDistributionOptions"]
    ]
    assert len(tables) >= 24
    for context, table in tables:
        keys = [f"{context}.{table['facetKey']}", table["groupByPersonaDimension"]]
        computed = page.evaluate("([field, key]) => segmentsOf(measures.get(field), dimensions.get(key))", keys)
        for bucket in table["buckets"]:
            (segment,) = (each for each in computed if each["name"] == bucket["bucket"])
            assert (segment["personas"], segment["answers"]) == (bucket["personaCount"], bucket["count"])
            stored = [
                each[key]
                for each in bucket.get("intervals") or [bucket["interval"]]
                for key in ("estimate", "low", "high")
            ]
            shown = [each[key] for each in segment["estimates"] for key in ("value", "low", "high")]
            assert shown == pytest.approx(stored, abs=1e-3)


def test_text_from_trials_and_models_stays_text(report, tmp_path):
    for number in range(20):
        said = f"{HOSTILE} \ud800 {number % 2}"
        facts = output(
            facet(HOSTILE, said), facet("side", number % 2), text("why", f"{said} {number}", "side"), label=HOSTILE
        )
        write_trial(tmp_path, number, facts, {"__proto__": f"{HOSTILE}{number % 2}"})
    write_policy(tmp_path, {"match": {}, "distributions": [{"facetKey": f"{HOSTILE}.x"}]})
    aggregation = aggregation_of(tmp_path)
    (unit,) = aggregation.units("ready_for_llm")
    unit |= {"status": "llm_completed", "overall": {"count": 20, "summary": HOSTILE}}
    for tab in ("General", "Persona", "Custom"):
        page = report(aggregation, tab)
        expect(page.get_by_role("tabpanel")).to_contain_text("<img src=x onerror=")
        assert (page.locator("img").count(), page.evaluate("window.hacked")) == (0, None)


def test_a_job_with_nothing_to_show_says_so(report, tmp_path):
    write_trial(tmp_path, 0, None, completed=False)
    for tab, shown in (("General", "No trial has"), ("Persona", "No persona"), ("Custom", "asks for no")):
        expect(report(tab=tab).get_by_role("tabpanel")).to_contain_text(shown)
