"""The emulated user answers what a server asks during a call."""

from collections.abc import Awaitable, Callable

from ghostlab_formats.conversations.form_answer import FormAnswer
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import EmulatedUserError
from ghostlab_formats.parsing.json_schemas import violations
from ghostlab_formats.parsing.loose_json import object_at
from ghostlab_models.replies import read_reply

TRIES_FOR_AN_ANSWER = 2


async def answer_of_a_model(question: JsonObject, ask: Callable[[str], Awaitable[str]]) -> FormAnswer:
    """`ask` is given what to add to the prompt."""
    problem = ""
    for _ in range(TRIES_FOR_AN_ANSWER):
        try:
            answer = read_reply(await ask(problem and f"\nYour last reply could not be used: {problem}."), FormAnswer)
        except ValueError as error:
            problem = str(error)
        else:
            if not (problem := _misfit(question, answer)):
                return answer
    raise EmulatedUserError(f"The emulated user could not fill in a server's form: {problem}.")


def answer_of_a_script(question: JsonObject, answer: FormAnswer) -> FormAnswer:
    if problem := _misfit(question, answer):
        raise EmulatedUserError(f"One of the `answers` in the user's script does not fit the server's form: {problem}.")
    return answer


def _misfit(question: JsonObject, answer: FormAnswer) -> str:
    """A host would not send what its form refuses, so the server must not be blamed for it."""
    if answer.content is None:
        return ""
    try:
        return "; ".join(violations(object_at(question, "requestedSchema"), answer.content))
    except Exception:  # The schema is a server's, and a broken one makes the validator raise anything.
        return ""
