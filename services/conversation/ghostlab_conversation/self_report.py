"""After a conversation, the emulated user answers the task's questions about it."""

from collections.abc import Awaitable, Callable

from pydantic import RootModel

from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import GhostlabError, InterruptedWorkError
from ghostlab_formats.text.wording import some
from ghostlab_formats.trials.questions import SelfReportSchema
from ghostlab_models.replies import read_reply


async def ask_for_self_report(
    schema: SelfReportSchema, ask: Callable[[], Awaitable[str]]
) -> tuple[JsonObject, list[str]]:
    """The answers that fit the schema, and warnings of those that are missing."""
    try:
        answers = schema.answers_in(read_reply(await ask(), RootModel[JsonObject]).root)
    except InterruptedWorkError:
        raise
    except GhostlabError as error:
        return {}, [f"The emulated user gave no self-report: {error}"]
    except ValueError as error:
        return {}, [f"The emulated user's self-report cannot be read: {error}."]
    missing = [each.key for each in schema.questions if each.required and each.key not in answers]
    return answers, [f"The self-report has no usable answer for {some(missing)}."] * bool(missing)
