"""`ghostlab ui` in Chromium."""

import os
import shlex
import signal
import subprocess
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from ghostlab.jobs.editing import replace_section
from ghostlab.jobs.job import Job
from ghostlab_formats.parsing.reader import read_data
from servers.vault import Vault
from support.commands import Cli, wait_until
from support.jobs import call_case, latest, processes_with, read_json, write_json, write_target
from support.targets import server_command
from support.ui import enter, press, visit, write_job

MARKUP = "<img src=/bait> ![x](/bait) **bold** :red[$x$]"


def test_a_server_goes_from_the_form_to_an_exported_dashboard(page, site):
    assert page.request.get("/").status == page.request.get("/_stcore/health").status == 403
    assert urlsplit(site.url).path.strip("/") not in site.opened
    page.goto(site.opened)
    enter(page, "Name", "Parcel Depot")
    press(page, "Create job")
    expect(page.get_by_role("alert").filter(has_text="Fill in 'Command, URL or target file'")).to_be_visible()
    enter(page, "Command, URL or target file", shlex.join(server_command("depot")))
    enter(page, "Variables for a command, one a line", "MODE=test")
    enter(page, "Model of the agent", "openai:small")
    page.get_by_text("No agent").click()
    expect(page.get_by_text("Model of the agent")).to_be_hidden()
    press(page, "Create job")
    expect(page.get_by_text("0 of 4 stages done")).to_be_visible()
    spec = Job.load(site.folder / "jobs/parcel-depot/job.yaml").spec
    assert (spec.target.connection.env, [host.id for host in spec.hosts]) == ({"MODE": "test"}, ["direct-mcp"])

    press(page, "Test")
    expect(page.get_by_role("alert").filter(has_text="there is no such plan")).to_be_visible()
    press(page, "Options")
    expect(page.get_by_role("checkbox", name="Plan with no model")).to_be_checked()
    page.get_by_role("textbox", name="Allow these tools").fill("get_*, track")
    page.get_by_role("combobox", name="Profile").click()
    page.get_by_role("option", name="smoke").click()
    page.mouse.click(5, 500)
    expect(page.get_by_text("--allow-tool=get_* --allow-tool=track")).to_be_visible()
    press(page, "Run all")
    expect(page.locator(".output")).to_contain_text("Verdict: ")
    expect(page.get_by_text("4 of 4 stages done")).to_be_visible()
    run = latest(site.folder / "jobs/parcel-depot", "test")
    verdict, results = read_json(run / "readiness.json")["verdict"], read_json(run / "results.json")
    expect(page.locator(f".verdict.{verdict}")).to_be_visible()
    assert results["filters"]["suites"] == ["smoke", "edge", "regression"]

    page.get_by_role("tab", name="Results").click()
    page.get_by_role("combobox", name="Status").click()
    page.get_by_role("option", name="pass").click()
    page.keyboard.press("Escape")
    expect(page.locator(".tally")).to_contain_text(f"{results['totals']['pass']} of {len(results['results'])} match")
    called = next(row for row in results["results"] if row["status"] == "pass" and row.get("calls"))
    enter(page, "Search the results", called["trace_id"])
    expect(page.locator(".result")).to_have_count(1)
    page.locator(".result summary").click()
    expect(page.locator(".result .trace")).to_contain_text(f"tools/call {called['calls'][0]['tool']}")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export dashboard").click()
    assert download.value.path().read_bytes() == (run / "dashboard.html").read_bytes()


@pytest.mark.parametrize(
    ("kind", "label", "place"), [("Skill", "SKILL.md or its folder", "'my notes'"), ("Agent", "Agent file", "a.json")]
)
def test_skills_and_agents_become_jobs(page, site, kind, label, place):
    (site.folder / "my notes").mkdir(exist_ok=True)
    (site.folder / "my notes/SKILL.md").write_text("---\nname: notes\ndescription: Takes notes.\n---\nBe brief.\n")
    write_json(site.folder / "a.json", {"id": "helper", "instructions": "Help."})
    write_job(site, f"other-{kind}")
    page.goto("./")
    press(page, "New job")
    page.get_by_role("radio", name=kind).click()
    enter(page, "Name", f"My {kind}")
    if kind == "Agent":
        enter(page, label, write_target(site.folder, ["server"]).name)
        press(page, "Create job")
        expect(
            page.get_by_role("alert").filter(has_text="this lists MCP servers (sample), and is no agent file")
        ).to_be_visible()
    enter(page, label, place)
    enter(page, "Model of the agent", "anthropic:small")
    press(page, "Create job")
    expect(page.get_by_text(f"{kind} · jobs/my-{kind.lower()}/job.yaml")).to_be_visible()
    job = Job.load(site.folder / f"jobs/my-{kind.lower()}/job.yaml")
    assert read_json(job.folder / "runners/aut.json")["model"] == job.spec.test.judge_model == "anthropic:small"


def test_edits_keep_comments_and_bad_ones_lose_nothing(page, site):
    spec = write_job(site, "edited")
    original = f"# Ours.\n{spec.read_text()}generation:\n  personas: 1  # Cheap.\n"
    spec.write_bytes(original.replace("\n", "\r\n").encode())
    visit(page, "edited", "Configure")
    enter(page, "Allowed hosts", "not/a/host")
    enter(page, "Model that writes them", "openai:small")
    press(page, "Save settings")
    expect(page.get_by_role("alert").filter(has_text="'not/a/host' is not a host")).to_be_visible()
    assert spec.read_text() == original
    enter(page, "Allowed hosts", "")
    for model, refusal in {"opnai:gpt": "Did you mean 'openai:gpt'", "openai:": "needs a model's name"}.items():
        enter(page, "Model that writes them", model)
        press(page, "Save settings")
        expect(page.get_by_role("alert").filter(has_text=refusal)).to_be_visible()
    enter(page, "Content", original + "hosts: [{id: aut, kind: process, config_ref: gone.json}]\n")
    press(page, "Save file")
    expect(page.get_by_role("alert").filter(has_text="gone.json")).to_be_visible()
    press(page, "Discard edits")
    assert spec.read_text() == original
    enter(page, "Model that writes them", "openai:small")
    enter(page, "OpenAPI file", "absent.yaml")
    press(page, "Save settings")
    expect(page.get_by_role("alert").filter(has_text="absent.yaml")).to_be_visible()
    enter(page, "OpenAPI file", "")
    write_json(spec.with_name("stubs.json"), {"stubs": [{"url": "https://api.test/stock", "reply": {"text": "2 kg"}}]})
    enter(page, "File of stubs", "stubs.json")
    enter(page, "Tools approved on a live target", "get_*")
    page.get_by_role("tab", name="Cases").click()
    expect(page.get_by_text("There is no plan yet")).to_be_visible()
    page.get_by_role("tab", name="Configure").click()
    press(page, "Save settings")
    text = page.get_by_role("textbox", name="Content")
    expect(text).to_contain_text("openai:small")
    saved = spec.read_text()
    assert (saved.startswith("# Ours."), "# Cheap." in saved, "network" in saved) == (True, True, False)
    assert Job.load(spec).spec.test.allow_tools == ["get_*"]
    assert Job.load(spec).spec.sandbox.upstream.to_data() == {"stubs": "stubs.json"}
    page.reload()
    expect(text).to_contain_text("openai:small")

    broken = saved.replace("personas: 1", "personas: many")
    enter(page, "Content", broken)
    press(page, "Save file")
    expect(page.get_by_role("alert").filter(has_text="generation.personas")).to_be_visible()
    page.get_by_role("tab", name="Cases").click()
    expect(page.get_by_text("There is no plan yet")).to_be_visible()
    page.get_by_role("tab", name="Configure").click()
    expect(text).to_have_value(broken)
    assert spec.read_text() == saved

    spec.write_bytes(spec.read_bytes() + b"# From elsewhere.\r\n")
    mended = saved.replace("personas: 1", "personas:   3") + "prompts: {judge: '{'}\n"
    enter(page, "Content", mended)
    expect(page.get_by_text("has changed since you began")).to_be_visible()
    press(page, "Overwrite file")
    expect(page.get_by_role("spinbutton", name="Personas")).to_have_value("3")
    expect(page.get_by_role("status").filter(has_text="unmatched brace")).to_have_count(1)
    assert spec.read_bytes() == mended.replace("\n", "\r\n").encode()


def test_a_broken_spec_can_be_mended(page, site):
    spec = write_job(site, "broken")
    sound = spec.read_text()
    spec.write_text("id: [")
    visit(page, "broken")
    expect(page.get_by_role("alert").filter(has_text="not valid YAML")).to_be_visible()
    enter(page, "Content", sound)
    press(page, "Save file")
    expect(page.get_by_text("0 of 4 stages done")).to_be_visible()


def test_cases_are_curated_and_all_text_stays_text(page, site):
    cases = [call_case(f"case-{number}", "pid") for number in range(21)] + [
        call_case(MARKUP, "odd") | {"title": MARKUP}
    ]
    spec = write_job(site, "curated", cases=cases, name=MARKUP)
    call = {"tool": MARKUP, "arguments": MARKUP, "result": "\ud800", "upstream": [{"method": "GET", "url": MARKUP}]}
    row = {"case": MARKUP, "host": MARKUP, "status": "fail", "detail": MARKUP, "calls": [call]}
    row["conversation"] = {"status": "completed", "messages": [{"role": "assistant", "content": MARKUP}]}
    write_json(spec.parent / ".ghostlab/test/20310101T000000Z-sample/results.json", {"id": "sample", "results": [row]})
    visit(page, "curated", "Cases")
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    press(page, "Approve all 22")
    expect(page.locator(".tally")).to_contain_text("22 approved")
    page.get_by_role("combobox", name="Status").click()
    page.get_by_role("option", name="approved").click()
    page.keyboard.press("Escape")
    reject = page.get_by_role("button", name="Reject", exact=True).first
    reject.click()
    expect(page.locator(".tally")).to_contain_text("21 of 22 match")
    reject.dispatch_event("click", {"detail": 2})
    enter(page, "Search the cases", "BOLD")
    expect(page.locator(".row summary b")).to_have_text([MARKUP])
    press(page, "Reject")
    expect(page.locator(".tally")).to_contain_text("2 rejected, 20 approved")
    plan = read_data(spec.parent / "test-plan.yaml")
    assert [case["id"] for case in plan["cases"] if case["status"] != "approved"] == ["case-0", MARKUP]

    page.get_by_role("tab", name="Results").click()
    expect(page.locator(".speech")).to_have_text(MARKUP)
    expect(page.locator(".upstream")).to_have_text(f"no answer GET {MARKUP}")
    page.get_by_role("combobox", name="Host").click()
    page.get_by_role("option", name=MARKUP).click()
    expect(page.locator("img[src*=bait]")).to_have_count(0)


def write_slow_job(site, name, **sections):
    tools = [
        {"name": tool, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
        for tool in ("pid", "sleep")
    ]
    server = server_command("frames", pages={"first": {"result": {"tools": tools}}})
    cases = [call_case("quick", "pid"), call_case("slow", "sleep", seconds=600), call_case("other", "pid", "edge")]
    return write_job(site, name, [*server, f"{site.folder}/{name}"], cases, **sections)


def test_a_stopped_run_resumes_with_its_filters_outlives_its_tab_and_is_torn_down(page, site):
    torn, gate = site.folder / "torn-down", site.folder / "gate"
    os.mkfifo(gate)
    spec = write_slow_job(site, "stopped")
    with Cli(site.folder).start("test", "--job=stopped", "--suite=smoke", "--seed=7", stderr=subprocess.STDOUT) as run:
        next(line for line in run.stdout if "pass  quick" in line)
        run.terminate()
        run.communicate(timeout=120)
    replace_section(spec, "setup", {"teardown": [{"command": ["cp", str(gate), str(torn)]}]})
    visit(page, "stopped")
    press(page, "Resume")
    expect(page.locator(".output")).to_contain_text("keeping 1 result")
    expect(page.locator(".output")).to_contain_text("--suite=smoke --seed 7")
    wait_until(lambda: processes_with(f"{site.folder}/stopped"))
    page.reload()
    expect(page.get_by_role("button", name="Run all")).to_be_disabled()
    page.get_by_role("button", name="Stop", exact=True).dblclick(delay=200)
    expect(page.get_by_role("button", name="Stop", exact=True)).to_be_disabled()
    gate.write_text("whole")
    expect(page.get_by_text("Test was stopped. What had finished is kept.")).to_be_visible()
    expect(page.locator(".steps .stopped")).to_contain_text("1 passed")
    assert torn.read_text() == "whole"
    page.get_by_role("tab", name="Results").click()
    expect(page.get_by_text("has no verdict")).to_be_visible()
    expect(page.get_by_role("button", name="Export dashboard")).to_be_visible()
    assert "quick" in (latest(spec.parent, "test") / "dashboard.html").read_text()


def test_a_server_that_answers_401_offers_a_login(page, site):
    with Vault() as vault:
        write_job(site, "vault", target={"transport": "http", "connection": {"url": vault.url}})
        visit(page, "vault")
        expect(page.get_by_text("Not logged in.")).to_be_visible()
        press(page, "Discover")
        expect(page.get_by_text("This server asks you to log in.")).to_be_visible()
        press(page, "Log in")
        # The fixture holds back the page's own requests to anything but the UI.
        assert page.request.get(page.get_by_role("link", name="Open the login page").get_attribute("href")).ok
        expect(page.get_by_text("Logged in.", exact=True)).to_be_visible()
        press(page, "Discover")
        expect(page.locator(".steps .done")).to_contain_text("3 tools")
        assert not any(secret in page.content() for secret in vault.secrets)
        press(page, "Log out")
        expect(page.get_by_text("Not logged in.")).to_be_visible()
        assert vault.refresh_tokens == {}


def test_a_page_that_is_slow_to_draw_offers_no_other_stop(page, site):
    plan = write_job(site, "dawdling").with_name("test-plan.yaml")
    os.mkfifo(plan)
    visit(page, "dawdling")
    with plan.open("w") as pipe:
        expect(page.get_by_test_id("stStatusWidget").get_by_text("Stop")).to_be_attached()
        expect(page.get_by_role("button", name="Stop")).to_have_count(0)
        plan.unlink()
        pipe.write("cases: []")


def test_ending_the_ui_stops_its_stages(page, site):
    spec = write_slow_job(site, "ended")
    visit(page, "ended")
    press(page, "Test")
    expect(page.locator(".output")).to_contain_text("pass  quick")
    site.process.send_signal(signal.SIGINT)
    assert site.process.wait(120) == 0
    assert "Kept 1 result" in (spec.parent / ".ghostlab/job-ui.log").read_text()
    wait_until(lambda: not processes_with(f"{site.folder}/ended"), 60)
