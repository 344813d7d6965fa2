"""The public API, as a program uses it."""

import asyncio
import re
import shutil
import sys

import pytest

import ghostlab
from support.jobs import read_json, write_spec
from support.programs import ROOT
from support.targets import server_command

pytestmark = pytest.mark.usefixtures("project")

EXAMPLES = ROOT / "docs/examples"
BOOKSHOP = [sys.executable, EXAMPLES / "reports/bookshop.py"]


def test_check_gives_the_verdict_the_findings_and_each_case_as_it_ends(capfd):
    events = []
    report = ghostlab.check(BOOKSHOP, on_event=events.append)
    assert (report.verdict, report.findings[0].kind) == ("needs-work", "server_crashed")
    assert read_json(report.run_dir / "readiness.json")["verdict"] == "needs-work"
    ended = {event.case.case: event.outcome.status for event in events if event.type == "case_finished"}
    assert ended == {row.case: row.status for row in report.results.results}
    with pytest.raises(ghostlab.GhostlabError, match="Verdict: needs-work"):
        report.require_ready()
    assert capfd.readouterr() == ("", "")


async def test_checks_run_side_by_side_in_async_code():
    broken, fixed = await asyncio.gather(ghostlab.check.aio(BOOKSHOP), ghostlab.check.aio([*BOOKSHOP, "--fixed"]))
    assert (broken.verdict, fixed.verdict) == ("needs-work", "ready")


async def test_the_plain_form_works_under_a_running_loop_as_in_a_notebook():
    assert ghostlab.check([*BOOKSHOP, "--fixed"]).verdict == "ready"


def test_check_runs_on_a_lab(stack):
    where = {"gateway": stack.env["GHOSTLAB_GATEWAY"], "token": stack.env["GHOSTLAB_TOKEN"]}
    report = ghostlab.check([*BOOKSHOP, "--fixed"], **where)

    async def verdicts():
        async with ghostlab.Client(**where) as lab:
            return {run.label: run.verdict for run in await lab.runs()}

    assert report.verdict == asyncio.run(verdicts())[report.run_dir.name] == "ready"


async def test_a_cancelled_task_keeps_what_had_finished_and_leaves_no_task_running(project):
    def cancel_after_a_case(event):
        if event.type == "case_finished" and not checking.cancelling():
            checking.cancel()

    checking = asyncio.create_task(ghostlab.check.aio(server_command("depot"), on_event=cancel_after_a_case))
    with pytest.raises(asyncio.CancelledError):
        await checking
    [kept] = project.rglob("results.partial.json")
    assert read_json(kept)["results"]
    async with asyncio.timeout(30):
        while left_behind := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(left_behind)


def test_an_exception_of_the_callback_ends_the_run():
    with pytest.raises(ZeroDivisionError):
        ghostlab.check(BOOKSHOP, on_event=lambda event: 1 / 0)


def test_a_job_from_discovery_to_a_comparison(project):
    write_spec(project, [*map(str, BOOKSHOP), "--fixed"])
    assert "get_book" in ghostlab.discover().inventory.tools_by_name()
    assert ghostlab.plan("ghostlab.yaml").cases_by_suite["smoke"] >= 3
    before = ghostlab.test()
    before.require_pass()
    assert (ghostlab.review().verdict, ghostlab.review().run_dir) == ("ready", before.run_dir)

    spec = project / "ghostlab.yaml"
    spec.write_text(spec.read_text().replace("--fixed", "--broken"))
    after = ghostlab.test()
    after.require_pass(strict=None)
    with pytest.raises(ghostlab.GhostlabError):
        after.require_pass()
    compared = ghostlab.compare(before.run_dir, after.run_dir)
    assert (compared.passed, "edge-get-copies-for-budget-valid-input" in compared.markdown) == (False, True)


def test_a_dataset_is_run_and_summed_up(project):
    shutil.copytree(EXAMPLES, project, dirs_exist_ok=True)
    report = ghostlab.run_dataset(
        "conversations/dataset",
        limit=1,
        task="cohort/task",
        target="conversations/target.json",
        aut_runner="cohort/agent.json",
        user_runner="cohort/user.json",
    )
    assert [row.status for row in report.results.results] == ["pass"]
    assert ghostlab.aggregate(report.run_dir).coverage["trialCount"] == 1


def test_a_candidate_is_scored(project):
    task, candidate = EXAMPLES / "scorers/tasks/total", EXAMPLES / "scorers/solutions/total"
    scored = ghostlab.score(task / "public/task.json", task / "private/scorer/scorer.json", candidate, "report.json")
    assert (scored.total, scored.passed) == (read_json(project / "report.json")["score_total"], True)


def test_a_server_that_does_not_start_is_a_verdict_of_check_and_an_error_of_discover(project):
    write_spec(project, [sys.executable, "missing.py"])
    assert ghostlab.check().verdict == "not-ready"
    with pytest.raises(ghostlab.TargetError, match=r"missing\.py"):
        ghostlab.discover()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"timout": 5}, "check has no option 'timout'. Did you mean 'timeout'?"),
        ({"timeout": 0}, "`timeout` is wrong"),
        ({"sandbox": "none"}, "`sandbox` is wrong"),
        ({"suite": "smoke"}, "`suite` is wrong. Input should be a valid list"),
        ({"on_event": asyncio.sleep}, "Give a plain function"),
    ],
)
def test_a_wrong_option_is_refused_by_name_before_anything_runs(project, options, message):
    with pytest.raises(ghostlab.UsageError, match=re.escape(message)):
        ghostlab.check(BOOKSHOP, **options)
    assert not list(project.iterdir())


async def test_a_client_outside_async_with_says_so():
    with pytest.raises(ghostlab.UsageError, match="async with"):
        await ghostlab.Client("127.0.0.1:1").runs()


def test_each_public_name_exists_and_is_in_the_manual():
    pages = ("docs/reference/python.md", "docs/guides/pytest.md")
    manual = "".join((ROOT / page).read_text(encoding="utf-8") for page in pages)
    for name in ghostlab.__all__:
        assert getattr(ghostlab, name).__name__ == name
        assert re.search(rf"`(ghostlab\.)?{name}[`(]", manual), name
