"""Read-only roots, and the launcher with which a scorer runs a candidate."""

import pytest

from support.sandboxes import Sleeper, eventually, sh

CANDIDATE = (
    '"$LAUNCHER" --read-only /usr --read-only /bin --read-only /lib --read-only /lib64 --read-only /sandbox/candidate '
    '--read-write /tmp/scratch --read-write /dev/null -- /bin/sh -c "$1" candidate $$'
)


@pytest.fixture
async def scoring(place):
    async with place.lease(require=["nested_confinement"]) as sandbox:
        await sandbox.put_files({"fixtures/answers": "42", "candidate/code": "code", "output/report": "honest"})

        async def scorer(script, *arguments):
            program = sh(f"mkdir -p /tmp/scratch; {script}", *arguments, env={"LAUNCHER": sandbox.secure_exec})
            return await sandbox.run(program, writable=["/sandbox/output", "/tmp"])

        yield scorer


async def test_a_confined_program_writes_only_where_it_may(scoring):
    done = await scoring("""
        for path in fixtures/answers fixtures/new "$LAUNCHER" output/report /tmp/note; do
            (echo changed >"$path") && echo "wrote $path"
        done
        mv fixtures moved; rm candidate/code; cat fixtures/answers candidate/code
    """)
    assert done.stdout == "wrote output/report\nwrote /tmp/note\n42code"


async def test_a_candidate_reaches_only_what_it_is_granted(scoring):
    candidate = """
        cat /sandbox/candidate/code /sandbox/fixtures/answers /sandbox/output/report
        echo forged >/sandbox/output/report; echo own >/tmp/scratch/own; exit 3
    """
    done = await scoring(f'{CANDIDATE}; echo " $?"; cat output/report /tmp/scratch/own', candidate)
    assert done.stdout == "code 3\nhonestown\n", done.stderr


async def test_a_candidate_cannot_signal_its_scorer(scoring):
    done = await scoring(f"trap 'echo signalled' CONT; {CANDIDATE}; echo finished", "echo ran; kill -CONT $1")
    assert done.stdout == "ran\nfinished\n", done.stderr


async def test_a_candidate_leaves_no_process(scoring):
    sleeper = Sleeper()
    done = await scoring(CANDIDATE, sleeper.command)
    assert done.stdout == "asleep\n", done.stderr
    await eventually(lambda: not sleeper.is_alive)  # The kernel ends a namespace's processes just after its first.


async def test_a_confined_program_that_is_killed_leaves_no_process(place):
    sleeper = Sleeper()
    async with place.lease() as sandbox:
        process = await sandbox.spawn(sh(f"{sleeper.command}; cat"), writable=[])
        assert await process.readline() == b"asleep\n"
        await process.kill()
        await eventually(lambda: not sleeper.is_alive)


async def test_a_wrong_call_runs_nothing(scoring):
    done = await scoring('"$LAUNCHER" --writable / -- echo ran')
    assert (done.exit_code, done.stdout) == (125, "")
