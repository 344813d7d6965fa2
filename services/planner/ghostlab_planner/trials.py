"""Makes a finished conversation a trial that `ghostlab aggregate` can read."""

from ghostlab_formats.agents.models import ModelChoice
from ghostlab_formats.conversations.conversation import Conversation
from ghostlab_formats.errors import HarnessError, InterruptedWorkError
from ghostlab_formats.judging.verdict import CaseVerdict
from ghostlab_formats.trials.facts import output_files, says_something, trial_files
from ghostlab_formats.trials.task import Task
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.judge import ExamineTrialRequest, ExamineTrialResponse


async def make_trial(
    work: Work, conversation: Conversation, verdict: CaseVerdict | None, task: Task | None, judge: ModelChoice | None
) -> ExamineTrialResponse:
    """Only a task with a verifier or signals costs a request."""
    examined = ExamineTrialResponse(additions={})
    if task and (task.verifier or task.signals) and says_something(conversation):
        task = task.model_copy(update={"signals_model": task.signals_model or judge})
        try:
            examined = await work.call(
                ExamineTrialRequest(task=task, conversation=conversation, verdict=verdict), key="trial"
            )
        except InterruptedWorkError:
            raise
        except HarnessError as error:
            examined.additions = {"problems": [f"No facets from the task: {error}"]}
            examined.undecided = str(error) if task.verifier else ""
        for problem in examined.additions["problems"]:
            await work.progress("warning", problem)
    examined.files |= output_files(conversation, verdict, examined.additions)
    examined.files |= trial_files(conversation, task.path if task else None)
    return examined
