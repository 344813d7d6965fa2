from contextlib import contextmanager
from types import SimpleNamespace

from ghostlab._internal.records import checkpoint
from ghostlab._internal.records.checkpoint import SNAPSHOT, Checkpoint, read_results, results_in
from ghostlab_client.run_folder import JOURNAL
from ghostlab_formats.files import replacing
from ghostlab_formats.reports.results import CaseResult, RunHeader


def record(kept, count):
    for number in range(count):
        kept.record(
            SimpleNamespace(
                type="case_finished",
                document={"case": f"case-{number:05}", "status": "pass", "detail": "half a pair: \ud83d"},
            )
        )


def test_the_bytes_written_grow_in_step_with_the_cases(tmp_path, monkeypatch):
    written = []

    @contextmanager
    def counting(path):
        with replacing(path) as file:
            yield file
            written.append(file.tell())

    monkeypatch.setattr(checkpoint, "replacing", counting)
    kept = Checkpoint(tmp_path, RunHeader(id="sample"), [])

    record(kept, 2000)

    kept.save_snapshot()
    assert sum(written) < 5 * written[-1]


def test_a_snapshot_has_the_kept_rows_and_the_new_ones_but_no_half_line(tmp_path):
    resumed = Checkpoint(tmp_path, RunHeader(id="sample"), [CaseResult(case="kept", status="fail")])
    record(resumed, 2)
    with (tmp_path / JOURNAL).open("a") as journal:
        journal.write('{"case": "half a li')

    resumed.save_snapshot()

    snapshot = read_results(tmp_path / SNAPSHOT)
    assert [row.case for row in snapshot.results] == ["kept", "case-00000", "case-00001"]
    assert (snapshot.executed, snapshot.totals["pass"], snapshot.totals["fail"]) == (3, 2, 1)


def test_every_whole_line_survives_a_kill(tmp_path):
    record(Checkpoint(tmp_path, RunHeader(id="sample"), []), 100)
    with (tmp_path / JOURNAL).open("a") as journal:
        journal.write('{"case": "half a li')

    results = results_in(tmp_path)

    assert (results.partial, results.totals["pass"], len(results.results)) == (True, 100, 100)
