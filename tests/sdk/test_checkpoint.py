from types import SimpleNamespace

from ghostlab._internal.records import checkpoint
from ghostlab._internal.records.checkpoint import Checkpoint, results_in
from ghostlab_client.run_folder import JOURNAL
from ghostlab_formats.reports.results import RunHeader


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
    monkeypatch.setattr(checkpoint, "write_atomically", lambda path, text: written.append(len(text)))
    kept = Checkpoint(tmp_path, RunHeader(id="sample"), [])

    record(kept, 2000)

    kept.save_snapshot()
    assert sum(written) < 5 * written[-1]


def test_every_whole_line_survives_a_kill(tmp_path):
    record(Checkpoint(tmp_path, RunHeader(id="sample"), []), 100)
    with (tmp_path / JOURNAL).open("a") as journal:
        journal.write('{"case": "half a li')

    results = results_in(tmp_path)

    assert (results.partial, results.totals["pass"], len(results.results)) == (True, 100, 100)
