"""`ghostlab doctor --probe`: a small task for each role that a model may be given."""

from ghostlab_formats.agents.models import ModelChoice
from ghostlab_formats.agents.runner import Runner, ScriptedTurn
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.errors import HarnessError, InterruptedWorkError
from ghostlab_formats.text.wording import gist
from ghostlab_models import ToolAnswer, open_model
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.conversation import ConverseRequest, Participant, Participants, Subject
from ghostlab_wire.v1.judge import ProveJudgeRequest

_TOOL = {
    "name": "get_weather",
    "description": "Tells the weather in a city.",
    "inputSchema": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
}
_SCENARIO = Scenario(
    id="probe",
    title="Book a table",
    persona="A hungry traveller",
    goal="Book a table for two at seven tonight",
    max_turns=1,
    opening_message="Good evening.",
)
_GREETING = ScriptedTurn(reply="Good evening, and welcome. What would you like to do?")


async def flaws_by_role(work: Work, choice: ModelChoice) -> dict[str, str]:
    """Blank for a role that the model can play. An agent CLI brings its own way of calling tools."""
    async with open_model(work, choice, "generator") as model:
        if not (await model.text("Answer with the one word: ready")).strip():
            raise HarnessError(f"{choice.label} answered with no text.")
    flaws = {}
    for role, trial in {"agent": _as_agent, "user": _as_user, "judge": _as_judge}.items():
        if not (role == "agent" and choice.is_cli):
            try:
                flaws[role] = await trial(work, choice)
            except InterruptedWorkError:
                raise
            except HarnessError as error:
                flaws[role] = str(error)
    return flaws


async def _as_agent(work: Work, choice: ModelChoice) -> str:
    async with open_model(work, choice, "agent") as model:
        chat = model.chat(tools=[_TOOL])
        step = await chat.say("What is the weather in Oslo?")
        if not step.calls and "get_weather" in step.text:
            return f"Its tool call came back as text, so its server does not parse calls: {gist(step.text, 200)!r}"
        if not step.calls:
            return f"It called no tool, and said {gist(step.text, 200)!r}"
        if (call := step.calls[0]).name != _TOOL["name"] or "oslo" not in str(
            (call.arguments or {}).get("city")
        ).lower():
            return f"Asked for the weather in Oslo, it called {call.name} with {gist(call.raw_arguments, 200)}"
        answer = await chat.answer([ToolAnswer(each, "17 degrees") for each in step.calls])
    return "" if "17" in answer.text else f"Told of 17 degrees by a tool, it said {gist(answer.text, 200)!r}"


async def _as_user(work: Work, choice: ModelChoice) -> str:
    runner = Runner(kind="runtime", runtime=choice.runtime) if choice.is_cli else Runner(kind="builtin")
    runner.timeout_seconds = choice.timeout_seconds
    participants = Participants(
        subject=Subject(id="probe", kind="agent"),
        agent=Participant(runner=Runner(kind="script", turns=[_GREETING])),
        user=Participant(runner=runner, model=choice),
    )
    held = await work.call(ConverseRequest(participants=participants, scenario=_SCENARIO), key="user")
    return held.conversation.detail if held.conversation.owner else ""


async def _as_judge(work: Work, choice: ModelChoice) -> str:
    return (await work.call(ProveJudgeRequest(model=choice), key="judge")).flaw
