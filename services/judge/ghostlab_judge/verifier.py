"""Runs a task's own verifier on a finished conversation, in a sandbox that holds nothing else."""

from ghostlab_formats.conversations.conversation import Conversation
from ghostlab_formats.document import JsonObject, json_text, utf8
from ghostlab_formats.errors import UsageError
from ghostlab_formats.judging.verdict import CaseVerdict
from ghostlab_formats.parsing.reader import parse_data
from ghostlab_formats.security.sandbox import SANDBOX_ROOT, SandboxNeed
from ghostlab_formats.text.wording import gist
from ghostlab_formats.trials.base import FEEDBACK_FILE
from ghostlab_formats.trials.facts import structured_output
from ghostlab_formats.trials.output import contexts_in, passes_presence_check
from ghostlab_formats.trials.task import Verifier
from ghostlab_runtime.work import Work
from ghostlab_sandbox import lease

_TRIAL = f"{SANDBOX_ROOT}/trial"
_OUTPUT = f"{_TRIAL}/additions.json"
_LARGEST_OUTPUT = 2**20
_SOURCE = "the verifier's additions.json"


class VerifierFailedError(UsageError):
    """The verifier says that the agent did not do the task."""


class NoFacetsError(UsageError):
    """The verifier accepts the conversation, and wrote nothing that can be used."""


async def verify(work: Work, verifier: Verifier, conversation: Conversation, verdict: CaseVerdict | None) -> JsonObject:
    """What it adds to the trial. Raises a GhostlabError if it gives nothing that can be used."""
    inputs = {
        "conversation.json": conversation.to_data(),
        "structured_output.json": structured_output(conversation, verdict, {}),
        FEEDBACK_FILE: conversation.self_report or {},
    }
    async with lease(work, SandboxNeed(config=verifier.sandbox, programs=[verifier.program])) as sandbox:
        await sandbox.put_files({f"{_TRIAL}/{name}": utf8(json_text(data)) for name, data in inputs.items()})
        places = {"GHOSTLAB_TRIAL": sandbox.path(_TRIAL), "GHOSTLAB_OUTPUT": sandbox.path(_OUTPUT)}
        program = verifier.program.model_copy(update={"env": verifier.program.env | places})
        ended = await sandbox.run(program, timeout=verifier.timeout)
        if ended.timed_out:
            raise UsageError(f"it ran for over {verifier.timeout:g} s. Raise `timeout_sec` in task.toml.")
        if ended.exit_code == 1:
            raise VerifierFailedError(f"it exited with 1. {gist(work.scrub(ended.stderr or ended.stdout))}".rstrip())
        if ended.exit_code:
            raise UsageError(f"it exited with {ended.exit_code}. {gist(work.scrub(ended.stderr))}".rstrip())
        try:
            written = await sandbox.read_file(_OUTPUT, limit=_LARGEST_OUTPUT)
        except OSError:
            raise NoFacetsError("it wrote no file at $GHOSTLAB_OUTPUT.") from None
    try:
        return _additions(parse_data(work.scrub(written.decode("utf-8-sig", "replace")), _SOURCE, allow_nan=True))
    except UsageError as error:
        raise NoFacetsError(str(error)) from None


def _additions(output: object) -> JsonObject:
    if not isinstance(output, dict):
        raise UsageError("its output must be an object with a list of `contexts`.")
    problems: list[str] = []
    contexts = [context.as_written() for context in contexts_in(output, _SOURCE, problems)]
    check = {"passed": not output or passes_presence_check(output)}
    return {"presenceCheck": check, "contexts": contexts, "problems": problems}
