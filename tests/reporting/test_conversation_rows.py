import json

import pytest

from ghostlab._internal.records.conversations import read_conversation
from ghostlab_formats.agents.models import Usage
from ghostlab_formats.judging.verdict import Verdict
from ghostlab_formats.reports.outcome import CaseRef
from ghostlab_formats.reports.run_record import RunRecord
from ghostlab_reporting.conversation_rows import conversation_row
from ghostlab_reporting.dashboard.page import dashboard_html
from ghostlab_wire.v1.reporting import RecordConversationRequest, SummarizeDatasetRequest
from support.reports import report, save_conversation


@pytest.fixture
def recording(tmp_path):
    def request(name="talk", verdict=None, **conversation):
        save_conversation(tmp_path / name, **conversation)
        held = read_conversation(tmp_path / name)
        return RecordConversationRequest(
            ref=CaseRef(case=name), conversation=held, verdict=verdict, run_dir=f"../{name}"
        )

    return request


@pytest.mark.parametrize(
    ("ending", "grade", "status", "owner"),
    [
        ("completed", None, "ungraded", None),
        ("max_turns_reached", None, "fail", "agent"),
        ("completed", "partial", "partial", "agent"),
        ("completed", "fail", "fail", "agent"),
        ("completed", "unscored", "harness_error", "judge"),
        ("target_failed", "pass", "error", "target"),
        ("user_emulator_failed", "fail", "harness_error", "emulated_user"),
    ],
)
def test_each_bad_outcome_has_its_owner(recording, ending, grade, status, owner):
    result = conversation_row(recording(status=ending, verdict=grade and Verdict(verdict=grade)))
    assert (result.status, result.owner) == (status, owner)


def test_a_long_payload_keeps_both_its_ends(recording):
    (call,) = conversation_row(recording(calls=[{"tool": "search", "result": f"start{'x' * 9000}end"}])).calls
    assert (call.result[:5], call.result[-3:], len(call.result) < 2100) == ("start", "end", True)


def test_what_happened_in_a_widget_is_told_in_words(recording):
    request = recording()
    call = {"tool": "book", "status": "failed", "arguments": {"seat": "A1"}, "failure_detail": "Sold out."}
    outcome = {"intent": {"type": "choose", "target": "A1"}, "ok": False, "error": "It failed.", "tool_calls": [call]}
    request.conversation.turns[0].widget_events += [
        {"type": "widgets_shown", "widgets": [{"resource_uri": "ui://seats", "text": "A1"}]},
        {"type": "widget_interaction", "outcome": outcome},
        {"type": "widget_interaction_error", "reason": "Uncaught TypeError"},
        {"type": "widget_interaction", "outcome": 7},
    ]
    assert [message.content for message in conversation_row(request).conversation.messages[2:]] == [
        "Shown: ui://seats with A1",
        'The user could not: choose A1. It failed.\n→ book {"seat": "A1"}\n← failed Sold out.',
        "Error: Uncaught TypeError",
        '{"type": "widget_interaction", "outcome": 7}',
    ]


def test_a_conversation_that_nothing_graded_is_outside_the_rate(recording):
    rows = [conversation_row(recording("bare")), conversation_row(recording("judged", Verdict(verdict="pass")))]
    note = "Nothing graded 1 conversation (bare)."
    reported = report(rows)
    assert (reported.results.executed, reported.results.totals["ungraded"]) == (1, 1)
    assert (note in reported.readiness.reasons[-1], note in reported.strict_failure) == (True, True)
    assert note in dashboard_html(RunRecord(results=reported.results))


async def test_a_dataset_summary_adds_up_its_rows_and_their_cost(lab, recording, tmp_path):
    rows = []
    for name, cost in {"priced": 0.5, "unpriced": None}.items():
        request = recording(name, Verdict(verdict="pass", usage=Usage(requests=1, input_tokens=7, cost_usd=0.25)))
        request.usage = {"agent": Usage(requests=1, input_tokens=100, cost_usd=cost)}
        rows.append((await lab.run(request)).result)
    folder = tmp_path / "summary"
    await lab.run(SummarizeDatasetRequest(dataset="notes", rows=rows, folder=str(folder)), folder=folder)
    summary = json.loads((folder / "results.json").read_text())
    assert [each["run_dir"] for each in summary["results"]] == [str(tmp_path / "priced"), str(tmp_path / "unpriced")]
    spent = {role: (usage["input_tokens"], usage["cost_usd"]) for role, usage in summary["usage"].items()}
    assert spent == {"agent": (200, None), "judge": (14, 0.5), "total": (214, None)}
    assert "<h1>2 cases passed</h1>" in (folder / "dashboard.html").read_text()
