from collections.abc import Iterator
from contextlib import contextmanager

from ghostlab_formats.errors import GhostlabError, InterruptedWorkError, UsageError
from ghostlab_judge.signals import read_signals
from ghostlab_judge.transcript import without_secrets
from ghostlab_judge.verifier import NoFacetsError, VerifierFailedError, verify
from ghostlab_models import open_model
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.judge import ExamineTrialRequest, ExamineTrialResponse


async def handle(work: Work, request: ExamineTrialRequest) -> ExamineTrialResponse:
    task, conversation = request.task, without_secrets(request.conversation, work.scrub)
    reply = ExamineTrialResponse(additions={"contexts": [], "problems": []})

    @contextmanager
    def at_best(what: str, *, decides: bool = False) -> Iterator[None]:
        try:
            yield
        except InterruptedWorkError:
            raise
        except VerifierFailedError as error:
            reply.failure = f"The verifier failed the conversation: {error}"
        except GhostlabError as error:
            reply.additions["problems"].append(f"No facets from {what}: {work.scrub(str(error))}")
            if decides and not isinstance(error, NoFacetsError):
                reply.undecided = work.scrub(str(error))

    if task.verifier:
        with at_best("the verifier", decides=True):
            reply.additions = await verify(work, task.verifier, conversation, request.verdict)
    if task.signals:
        with at_best("signals.yaml"):
            if task.signals_model is None:
                raise UsageError("the run has no judge. Give it one, or name a `model` in the file.")
            async with open_model(work, task.signals_model, "judge") as model:
                try:
                    reply.additions["contexts"].append(await read_signals(model, task.signals, conversation))
                finally:
                    reply.usage = model.usage
    return reply
