"""Faults that no replica can make up for."""

import errno
import os
import shutil
import signal
from contextlib import suppress
from pathlib import Path

import pytest

from support.commands import clean_environment
from support.paced_run import paced_run
from support.stack import running_stack

pytestmark = [pytest.mark.chaos, pytest.mark.timeout(900)]

IMPATIENT = {"GHOSTLAB_NATS_PATIENCE_SECONDS": "3", "GHOSTLAB_PATIENCE_SECONDS": "5"}


def test_a_case_that_always_crashes_its_worker_does_not_stop_the_rest(tmp_path):
    with (
        running_stack(tmp_path / "lab", env={"GHOSTLAB_HEARTBEAT_SECONDS": "1"}) as stack,
        paced_run(tmp_path, stack.env, cases=12) as run,
    ):

        def crash_the_worker(number):
            if number == 1:
                with suppress(ProcessLookupError):
                    os.kill(stack.pids["conversation"], signal.SIGKILL)

        run.on_ask = crash_the_worker
        run.allow(12)
        assert run.client.wait(600) == 1, run.output
        (bad,) = [row for row in run.results if row["status"] != "pass"]
        assert (bad["case"], bad["status"], bad["owner"], len(run.results)) == (
            "case-1",
            "harness_error",
            "harness",
            12,
        )
        assert "crashed its worker" in bad["detail"]


def assert_kept_and_resumable(run):
    assert run.client.wait(200) == 1
    assert "Traceback" not in run.output
    assert len(list(run.folder.glob("runs/*/verdict.json"))) >= 3
    asked = run.asked.copy()
    resumed = run.cli(*run.arguments(4), "--resume", "--strict", env={"GHOSTLAB_GATEWAY": ""})
    assert resumed.returncode == 0, resumed
    assert [row["status"] for row in run.results] == ["pass"] * run.cases
    assert [run.asked[number] - asked[number] for number in range(3)] == [0, 0, 0]


def test_with_nats_away_the_user_gets_an_error_and_the_finished_results(tmp_path):
    with running_stack(tmp_path / "lab", env=IMPATIENT) as stack, paced_run(tmp_path, stack.env | IMPATIENT, 8) as run:
        run.allow(3)
        run.wait_until_finished(3)
        os.kill(stack.pids["nats"], signal.SIGSTOP)
        try:
            run.allow(8)
            assert_kept_and_resumable(run)
        finally:
            os.kill(stack.pids["nats"], signal.SIGCONT)
        assert "NATS is not reachable" in run.output


def test_with_the_disk_full_the_user_gets_an_error_and_the_finished_results(tmp_path):
    store = tmp_path / "lab/nats"
    store.mkdir(parents=True)
    path = clean_environment()["PATH"]
    on_a_small_disk = tmp_path / "nats-server"
    on_a_small_disk.write_text(
        "#!/bin/sh\nexec unshare --map-root-user --mount sh -c "
        f"""'mount -t tmpfs -o size=8m tmpfs nats && exec "$0" "$@"' {shutil.which("nats-server", path=path)} "$@"\n"""
    )
    on_a_small_disk.chmod(0o755)
    with (
        running_stack(tmp_path / "lab", env=IMPATIENT | {"PATH": f"{tmp_path}:{path}"}) as stack,
        paced_run(tmp_path, stack.env | IMPATIENT, 40) as run,
    ):
        run.allow(3)
        run.wait_until_finished(3)
        with pytest.raises(OSError, match=f"Errno {errno.ENOSPC}"):
            Path(f"/proc/{stack.pids['nats']}/root{store}/filler").write_bytes(bytes(9_000_000))
        run.allow(40)
        assert_kept_and_resumable(run)
        assert "full" in run.output
