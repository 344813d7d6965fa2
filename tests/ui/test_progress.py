"""The pipeline never shows a failure, or a verdict that is old, as a success."""

import re

from playwright.sync_api import expect

from ghostlab.jobs.editing import replace_section
from ghostlab.jobs.job import Job
from ghostlab_models.scripted import ScriptedEndpoint
from support.commands import Cli
from support.jobs import call_case
from support.targets import server_command
from support.ui import press, visit, write_job


def expect_states(page, *states):
    expect(page.locator(".steps .mark")).to_have_text(list(states))


def test_a_verdict_is_dated_can_be_waived_to_and_goes_out_of_date(page, site):
    tools = [
        {"name": name, "inputSchema": {"type": "object"}, "description": "Says which."} for name in ("pid", "idle")
    ]
    server = server_command("frames", pages={"first": {"result": {"tools": tools}}})
    spec, cli = write_job(site, "aging", server, [call_case("quick", "pid")]), Cli(site.folder)
    for stage in ("discover", "test"):
        assert cli(stage, "--job=aging").returncode == 0
    visit(page, "aging")
    press(page, "Waive 1 tool and review again")
    expect(page.locator(".verdict.ready h2")).to_have_text(re.compile(r"Ready\s+\d{4}-.* UTC"))
    expect_states(page, "done", "done", "done", "done")
    assert Job.load(spec).spec.review.waived_tools == ["idle"]

    replace_section(spec, "review", {})
    page.reload()
    expect_states(page, "done", "done", "done", "out of date")
    replace_section(spec, "target", {"transport": "stdio", "connection": {"command": "false"}})
    page.reload()
    expect_states(page, "out of date", "done", "out of date", "out of date")
    assert cli("discover", "--job=aging").returncode == 1
    page.reload()
    expect_states(page, "failed", "done", "out of date", "out of date")
    page.get_by_role("tab", name="Results").click()
    expect(page.locator(".verdict.outdated")).to_contain_text("Out of date: was ready")


def test_fix_first_has_the_error_and_a_failed_setup_is_no_stop(page, site):
    spec, cli = write_job(site, "failing", cases=[call_case("lost", "no_such_tool")]), Cli(site.folder)
    said = cli("test", "--job=failing").stdout
    visit(page, "failing")
    assert page.locator(".verdict li pre").first.inner_text().splitlines()[0] in said
    replace_section(spec, "setup", {"commands": [{"id": "database", "command": ["false"]}]})
    assert cli("test", "--job=failing").returncode == 1
    page.reload()
    expect_states(page, "to do", "done", "failed", "to do")
    expect(page.get_by_role("alert")).to_contain_text("Test failed. setup command 'database' failed")


def test_a_skill_shows_its_checks_and_neither_a_failed_generation_nor_an_empty_plan_is_done(page, site):
    (site.folder / "notes").mkdir()
    (site.folder / "notes/SKILL.md").write_text(
        "---\nname: notes\ndescription: Takes notes.\n---\nSee [it](gone.md).\n"
    )
    with ScriptedEndpoint(lambda _: "no JSON") as model:
        cli = Cli(site.folder, model.env)
        assert (
            cli("create", "--name=hollow", "--skill=notes", "--model=openai:m", "--no-discover", "--yes").returncode
            == 0
        )
        cli("discover", "--job=hollow")
        assert "warning" in cli("plan", "--job=hollow").stderr
        visit(page, "hollow")
        expect_states(page, "done", "failed", "to do", "to do")
        expect(page.locator(".discovered").get_by_text("gone.md").first).to_be_visible()
        expect(page.get_by_role("alert")).to_contain_text("Plan failed. openai:m")
        cli("plan", "--job=hollow", "--no-generate")
        cli("test", "--job=hollow")
    page.reload()
    expect_states(page, "done", "empty", "empty", "done")
