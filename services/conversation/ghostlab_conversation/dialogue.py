"""The turn loop: the user speaks, the agent answers, and the user says whether to go on."""

import asyncio
from contextlib import aclosing
from functools import partial

from ghostlab_conversation import prompts
from ghostlab_conversation.agent_turn import AgentTurn, take_turn
from ghostlab_conversation.environment import Environment
from ghostlab_conversation.event_log import ConversationLog
from ghostlab_conversation.forms import answer_of_a_model, answer_of_a_script
from ghostlab_conversation.players.base import PlayerReply
from ghostlab_conversation.self_report import ask_for_self_report
from ghostlab_conversation.skill_loads import skills_loaded
from ghostlab_conversation.user_lapses import GOAL_UNSAID, SILENCE, Lapse, lapse_in
from ghostlab_conversation.user_reply import UserReply
from ghostlab_conversation.widget_play import WidgetPlay
from ghostlab_formats.conversations.conversation import RunStatus, Turn
from ghostlab_formats.conversations.form_answer import FormAnswer
from ghostlab_formats.conversations.persona import Persona
from ghostlab_formats.conversations.scenario import ANY_TOOL, Scenario
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import AgentError, EmulatedUserError

LONGEST_STDERR = 8000
TRIES_FOR_A_MESSAGE = 2


class Dialogue:
    def __init__(
        self, environment: Environment, scenario: Scenario, persona: Persona | None, log: ConversationLog
    ) -> None:
        self._environment = environment
        self._scenario = scenario
        self._persona = persona
        self._log = log
        self._turns: list[Turn] = []
        self._asked_for_its_goal_in: int | None = None
        self._widgets = WidgetPlay(environment, log)
        self._users_attention = asyncio.Lock()
        for proxy in environment.toolbox.proxies.values():
            proxy.ask_user = self._fill_in

    async def run(self) -> RunStatus:
        """Raises the GhostlabError of whoever makes the conversation break off."""
        async with aclosing(self._widgets):
            status = await self._take_turns()
        if outage := self._environment.toolbox.outage:  # A widget's call met it, after the agent's last turn.
            raise outage
        return status

    async def self_report(self) -> JsonObject:
        """What it adds to the log's last event. A script has no opinion, so it is not asked for one."""
        participants = self._environment.participants
        if not (participants.task and participants.task.self_report):
            return {}
        if participants.user.runner.is_scripted:
            return {"warnings": ["There is no self-report, since a script played the user."]}
        prompt = prompts.self_report_prompt(participants.task.self_report, self._scenario, self._persona, self._turns)
        answers, warnings = await ask_for_self_report(participants.task.self_report, partial(self.ask_user, prompt))
        return {"self_report": answers, "warnings": warnings}

    async def _take_turns(self) -> RunStatus:
        reply = UserReply(self._scenario.opening_message, done=False)
        for _ in range(self._scenario.max_turns):
            await self._agent_answers(reply)
            if reply.done:
                return "completed"
            reply = await self._user_replies()
            # Words that come with the stop marker may be a "yes, do it", so the agent gets to act on them.
            if not reply.message:
                return "completed"
        return "completed" if reply.done else "max_turns_reached"

    async def _agent_answers(self, reply: UserReply) -> None:
        turn = Turn(number=len(self._turns) + 1, user=reply.message)
        self._turns.append(turn)
        self._log.add("user_message", turn=turn.number, content=turn.user, **({"closing": True} if reply.done else {}))
        await self._environment.work.progress("user", turn.user)
        resumed = self._environment.players["agent"].remembers and turn.number > 1
        prompt = turn.user
        if not resumed and not self._needs_no_framing():
            prompt = prompts.agent_prompt(
                self._environment.participants, self._scenario, self._turns, self._environment.locate
            )
        self._log.add("aut_prompt", turn=turn.number, prompt=prompt, stateful_resume=resumed)
        answer = await take_turn(self._environment, prompt, turn.number)
        turn.assistant, turn.tool_calls = answer.said.text, answer.calls
        self._log_answer(turn.number, answer)
        if answer.failure:
            self._log_failure("agent_under_test", answer.said, crashed=isinstance(answer.failure, AgentError))
            raise answer.failure
        await self._environment.work.progress("assistant", answer.said.text)

    def _needs_no_framing(self) -> bool:
        is_first = len(self._turns) == 1
        is_briefed = self._environment.players["agent"].is_briefed
        return is_first and is_briefed and not prompts.overrides_agent_prompt(self._environment.participants)

    async def _user_replies(self) -> UserReply:
        await self._widgets.show(self._turns[-1])
        reminder = ""
        for _ in range(TRIES_FOR_A_MESSAGE):
            reply = await self._widgets.reply(self._turns[-1], partial(self._ask_for_a_message, reminder))
            if (lapse := self._lapse_in(reply)) is None:
                return reply
            if lapse is GOAL_UNSAID:
                self._asked_for_its_goal_in = len(self._turns)
            reminder = f"{lapse.reminder}\n\n"
        words = f": {reply.message!r}" if reply.message else "."
        assert lapse
        raise EmulatedUserError(f"The emulated user {lapse.what}, also when it was asked again{words}")

    def _lapse_in(self, reply: UserReply) -> Lapse | None:
        """A script or a program that uses no model says what its author wants."""
        if not (reply.message or reply.done):
            return SILENCE
        if self._environment.participants.user.model is None:
            return None
        # What it said when it was asked for its goal is its goal, in whatever words.
        has_answered = self._asked_for_its_goal_in is not None and self._asked_for_its_goal_in < len(self._turns)
        return lapse_in(reply, self._turns, "" if has_answered else self._scenario.goal)

    async def _ask_for_a_message(self, reminder: str, widgets: str) -> str:
        resumed = self._environment.players["user"].remembers and len(self._turns) > 1
        templates, turns = self._environment.participants.prompts, self._turns
        prompt = prompts.user_prompt(templates, self._scenario, self._persona, turns, resumed=resumed, widgets=widgets)
        return await self.ask_user(reminder + prompt)

    async def _fill_in(self, tool: str, question: JsonObject) -> FormAnswer | None:
        """None if a script plays the user, and has no answer for this tool."""
        user = self._environment.participants.user
        await self._environment.work.progress("tool", f"{tool} asks the user: {question.get('message')}")
        if not user.runner.is_scripted:
            prompt = self._environment.work.scrub(
                prompts.form_prompt(question, self._scenario, self._persona, self._turns)
            )
            return await answer_of_a_model(question, lambda note: self.ask_user(prompt + note))
        scripted = user.runner.answers.get(tool) or user.runner.answers.get(ANY_TOOL)
        return answer_of_a_script(question, scripted) if scripted else None

    async def ask_user(self, prompt: str) -> str:
        """The emulated user's reply as it wrote it, to this prompt or to a question after the conversation."""
        number = len(self._turns)
        self._log.add("user_emulator_prompt", turn=number, prompt=prompt)
        async with self._users_attention:  # Calls that run at once may each have a question.
            said = await self._environment.players["user"].speak(prompt, number)
        self._log.add("user_emulator_result", turn=number, **self._result_fields(said))
        if said.failure:
            self._log_failure("user_emulator", said, crashed=isinstance(said.failure, AgentError))
            raise EmulatedUserError(str(said.failure)) if isinstance(said.failure, AgentError) else said.failure
        return said.text

    def _log_answer(self, number: int, answer: AgentTurn) -> None:
        calls = {"tool_calls": answer.calls, "builtin_calls": answer.said.builtin_calls}
        if answer.unseen_calls:
            calls["claimed_calls"] = answer.unseen_calls
        participants = self._environment.participants
        loaded = skills_loaded(answer.said.builtin_calls, prompts.skills_of(participants.agent, participants.subject))
        self._log.add(
            "aut_result",
            turn=number,
            **self._result_fields(answer.said),
            **{name: [call.to_data() for call in listed] for name, listed in calls.items()},
            **({"asides": answer.said.asides} if answer.said.asides else {}),
            **({"skills_loaded": loaded} if loaded else {}),
            session_id=answer.said.session_id,
        )

    def _log_failure(self, participant: str, said: PlayerReply, *, crashed: bool) -> None:
        cause = "runner_failed" if crashed else "backend_unavailable"
        self._log.add(
            "harness_failure", participant=participant, cause=cause, exit_code=said.exit_code, timed_out=said.timed_out
        )

    def _result_fields(self, said: PlayerReply) -> dict[str, object]:
        stderr = self._environment.work.scrub(said.stderr)[-LONGEST_STDERR:]
        return {"exit_code": said.exit_code, "timed_out": said.timed_out, "output": said.text, "stderr": stderr}
