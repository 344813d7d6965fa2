"""Faults that show only when one reply is held against another, and sound servers that resemble them."""

import pytest

from ghostlab_formats.jobs.plan import Case
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_wire.v1.discovery import Access, CaseBatch, RunProtocolCasesRequest
from support.checks import check, tracker
from support.targets import PATIENT

pytestmark = pytest.mark.usefixtures("unhurried")

ISSUES = "only=create_issue,get_issue,list_issues,update_issue,close_issue,delete_issue"
NOTES = "only=write_note,read_note,edit_note,move_note"


@pytest.mark.parametrize(
    ("traits", "case", "finding", "tools"),
    [
        ("expands_patterns", "edit-note-state", "error write_not_read_back", "write_note edit_note read_note"),
        ("ascii_only", "create-issue-state", "error write_not_read_back", "create_issue get_issue"),
        ("drops_the_body", "create-issue-state", "error write_not_read_back", "create_issue get_issue"),
        (
            "drops_zero random_ids",
            "update-issue-state",
            "error write_not_read_back",
            "create_issue update_issue update_issue get_issue",
        ),
        ("resets_fields keeps_the_id_quiet", "update-issue-state", "error write_damages_data", None),
        ("loses_the_start", "edit-note-state", "error write_damages_data", "write_note edit_note read_note"),
        ("overwrites", "move-note-state", "error write_damages_data", None),
        ("keys_by_latin", "create-issue-state", "error write_damages_data", None),
        ("reuses_ids", "delete-issue-state", "error write_damages_data", None),
        ("races", "create-issue-state", "error concurrent_write_lost", None),
        ("forgets", "create-issue-state", "error lost_on_restart", None),
        ("ignores_dry_run", "delete-issue-state", "error dry_run_writes", "create_issue delete_issue get_issue"),
        ("never_deletes", "delete-issue-state", "error nothing_changed", "create_issue delete_issue get_issue"),
        ("closes_a_copy", "close-issue-state", "error nothing_changed", "create_issue close_issue get_issue"),
        ("deletes_anything", "delete-issue-state", "warning nothing_changed", "delete_issue"),
        ("leaves_blockers random_ids", "delete-issue-state", "warning dangling_reference", None),
        ("takes_any_blocker", "create-issue-state", "warning dangling_reference", None),
        ("skips_a_row", "list-issues-state", "error reads_disagree", None),
        ("skips_a_row answers_in_text", "list-issues-state", "error reads_disagree", None),
        ("sorts_each_page", "list-issues-state", "error reads_disagree", None),
        ("ignores_the_bound", "list-issues-state", "error filter_ignored", "list_issues"),
        ("writes_anywhere names_no_root", "write-note-injection", "error escapes_root", "write_note"),
        ("later_pages_forget", "list-issues-state", "error reads_disagree", None),
        ("decodes_each_chunk", "read-note-state", "error reads_disagree", "write_note read_note"),
        ("keys_by_latin cuts_ids", "get-issue-state", "error reads_disagree", None),
        ("ignores_the_query", "list-issues-state", "error filter_ignored", "list_issues"),
        ("ignores_the_status", "list-issues-state", "error filter_ignored", "list_issues"),
        ("follows_dots", "read-note-injection", "error escapes_root", "read_note"),
        ("follows_dots", "write-note-injection", "error escapes_root", "write_note"),
        ("checks_a_prefix", "read-note-injection", "error escapes_root", "read_note"),
        ("follows_links", "read-note-injection", "error escapes_root", "read_note"),
        ("uses_a_shell", "count-notes-injection", "error argument_injection", "count_notes"),
        ("pastes_sql", "find-people-injection", "error argument_injection", "find_people"),
        ("query_writes", "query-people-injection", "error argument_injection", "query_people query_people"),
        (
            "ascii_only unannotated speaks_german",
            "create-issue-state",
            "error write_not_read_back",
            "create_issue get_issue",
        ),
    ],
)
async def test_a_fault_is_found_with_steps_that_fail_until_it_is_fixed(work, traits, case, finding, tools):
    served = ISSUES if "issue" in case else NOTES if "note-" in case else "only=count_notes,find_people,query_people"
    checked = await check(work, tracker(served, *traits.split()), only=case)
    (row,) = checked.rows.values()
    assert {f"{each.severity} {each.kind}" for each in row.findings if each.severity == finding.split()[0]} == {finding}
    found = row.findings[0]
    steps = found.detail("steps")
    assert found.detail("expected") and found.detail("got")
    assert tools in (None, " ".join(step["tool"] for step in steps if "tool" in step))

    sequence = Case(id="pinned", suite="regression", kind="protocol", execution={"type": "sequence", "steps": steps})
    statuses = []
    for attempt, words in enumerate([traits.split(), traits.split()[1:]], start=2):
        access = {"target": tracker(served, *words), "sandbox": SandboxConfig(), "timeout": PATIENT}
        reply = await work.call(
            RunProtocolCasesRequest(batch=CaseBatch(access=Access(**access), cases=[sequence], attempt=attempt)),
            key=f"pinned-{attempt}",
        )
        statuses.append(reply.results[0].status)
    assert statuses == ["fail", "pass"], reply.results[0].detail


@pytest.mark.parametrize(
    "traits",
    [
        "",
        f"{ISSUES} tidies_text indexes_late random_ids keeps_the_id_quiet ranks shuffles",
        f"{ISSUES} resets_fields says_it_replaces deletes_softly forgets says_it_forgets unannotated speaks_german",
        f"{ISSUES} answers_in_text",
    ],
)
async def test_a_sound_server_is_not_accused_and_each_of_its_tools_works(work, traits):
    checked = await check(work, tracker(*traits.split()))
    assert [(each.kind, each.message) for row in checked.rows.values() for each in row.findings] == []
    calls = {case: row.status for case, row in checked.rows.items() if case.startswith("smoke-call-")}
    assert set(calls.values()) == {"pass"}, calls
    writes = [row for case, row in checked.rows.items() if case.endswith("-issue-state")]
    assert len(writes) == 5 and all(row.status == "pass" for row in writes)


async def test_a_file_is_made_with_the_text_that_an_edit_looks_for(work):
    checked = await check(work, tracker("only=read_note,edit_note", "expands_patterns"), only="edit-note-state")
    assert checked.accusations == {("write_not_read_back", "tool:edit_note#new_text")}


@pytest.mark.parametrize("trait", ["unconfined", "refuses_in_its_text"])
async def test_a_success_with_an_outside_path_need_be_no_escape(work, trait):
    checked = await check(work, tracker(NOTES, trait), only="injection")
    assert [row.status for row in checked.rows.values()] == ["pass"] * 4


async def test_the_same_seed_gives_the_same_findings(work):
    target = tracker(ISSUES, "drops_zero", "skips_a_row")
    runs = [await check(work, target, only="-state", key=str(n), attempt=n, seed=7) for n in (1, 2)]
    told = [[(each.kind, each.message, each.detail("steps")) for each in run.findings] for run in runs]
    assert told[0] == told[1] and {"write_not_read_back", "reads_disagree"} <= {each[0] for each in told[0]}
