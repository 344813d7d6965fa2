import os
import signal
import threading

from ghostlab._internal.records.checkpoint import Checkpoint
from ghostlab._internal.records.runs import read_run
from ghostlab_formats.reports.results import RunHeader
from ghostlab_models.scripted import ScriptedEndpoint
from support.commands import wait_until
from support.conversations import SILENT, scenario, target, write, write_dataset


def parts(folder):
    files = {"target": target(), "aut-runner": {"kind": "builtin", "model": "openai:agent"}, "user-runner": SILENT}
    return [f"--{flag}={write(folder / f'{flag}.json', data)}" for flag, data in files.items()]


def test_a_single_conversation(cli, tmp_path):
    story = write(tmp_path / "story.json", scenario("Hello"))
    with ScriptedEndpoint(lambda _: "A memorable answer") as model:
        done = cli("run", f"--scenario={story}", *parts(tmp_path), env=model.env, fork=False)
    [page] = tmp_path.glob("runs/*/dashboard.html")
    assert (done.returncode, done.stderr, str(page.relative_to(tmp_path)) in done.stdout) == (0, "", True)
    assert "A memorable answer" in page.read_text()


def test_a_cancelled_run_whose_folder_can_be_drawn_again(cli, tmp_path):
    released = threading.Event()
    write_dataset(tmp_path / "data", [scenario("Hello", id="first"), scenario("Dawdle", id="second")])
    with ScriptedEndpoint(
        lambda request: "A memorable answer" if "Dawdle" not in request.prompt or released.wait(120) else ""
    ) as model:
        with cli.start("run-dataset", "--dataset=data", "--concurrency=1", *parts(tmp_path), env=model.env) as process:
            wait_until(lambda: len(model.requests) == 2)
            process.send_signal(signal.SIGINT)
            said = process.communicate(timeout=120)[1]
        released.set()
    assert (process.returncode, said.count("warning"), "Cancelling" in said) == (130, 1, True), said
    [page] = tmp_path.glob("runs/*/dashboard.html")
    written = page.read_text()
    page.unlink()
    again = cli("dashboard", page.parent)
    assert (again.returncode, again.stderr) == (0, "")
    for html in (written, page.read_text()):
        assert "The run did not finish" in html
        assert "A memorable answer" in html


def test_a_resumed_run_that_did_not_finish_does_not_keep_its_earlier_verdict(tmp_path):
    os.utime(write(tmp_path / "readiness.json", {"verdict": "ready"}), (1, 1))
    Checkpoint(tmp_path, RunHeader(id="shop"), [])
    assert read_run(tmp_path).record().readiness is None
