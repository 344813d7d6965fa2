"""Rows reach reporting in a blob, and those of a large run come back in results.json and not in the reply."""

from dataclasses import replace

import pytest

from ghostlab_bus import blobs
from ghostlab_formats.reports.results import Results
from ghostlab_formats.security.secrets import SecretMarkers
from ghostlab_reporting.handlers import report_run
from ghostlab_reporting.results_file import MOST_ROWS_IN_A_REPLY
from ghostlab_runtime.stored_rows import RowStore
from support.reports import passing, row, run_request


@pytest.mark.parametrize("count", [0, 3, MOST_ROWS_IN_A_REPLY + 1])
async def test_the_client_and_the_file_have_every_row_and_a_large_event_has_none(lab, tmp_path, count):
    rows, events = passing(count), []
    reply = await lab.run(run_request(rows), folder=tmp_path, on_event=events.append)
    assert reply.results.results == rows
    assert (tmp_path / "results.json").read_text() == reply.results.to_json()
    announced = events[-1].document["results"]
    assert (announced["totals"]["pass"], len(announced["results"])) == (count, count if count <= 3 else 0)


async def test_stored_rows_keep_their_order_across_chunks_and_give_no_secret_away(work, monkeypatch):
    monkeypatch.setattr(blobs, "CHUNK_BYTES", 50)
    work = replace(work, secret_markers=SecretMarkers({"TOKEN": "hunter2-secret"}, "abc"))
    rows = [row("second", "fail", detail="two\nlines with hunter2-secret"), row("first", detail="naïve")]
    request = run_request([])
    with RowStore(work) as store:
        store.add(*rows)
        request.stored_rows = await store.store(each.ref for each in reversed(rows))
    assert b"hunter2" not in await work.read_blob(request.stored_rows)

    reply = await report_run.handle(work, request)
    saved = Results.model_validate_json(await work.read_blob(reply.files["results.json"]))
    assert [(each.case, each.detail) for each in saved.results] == [
        ("first", "naïve"),
        ("second", "two\nlines with ${TOKEN}"),
    ]


async def test_a_secret_that_a_server_echoes_as_a_number_stays_out_of_the_results(work):
    work = replace(work, secret_markers=SecretMarkers({"ACCOUNT": "739184"}, "abc"))
    request = run_request([row("a", duration_ms=739184)])
    request.header.fingerprint = {"server": {"accounts": [739184, 7]}}
    reply = await report_run.handle(work, request)
    saved = Results.model_validate_json(await work.read_blob(reply.files["results.json"]))
    assert (saved.fingerprint, saved.results[0].duration_ms) == ({"server": {"accounts": ["${ACCOUNT}", 7]}}, 739184)
