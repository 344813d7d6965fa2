"""What the agent and the emulated user are told."""

import json
from collections.abc import Callable

from ghostlab_conversation.attachment import config_path
from ghostlab_formats.agents.runner import DONE, SKILL_LOADING_KINDS
from ghostlab_formats.conversations.conversation import Turn, transcript_of
from ghostlab_formats.conversations.persona import Persona
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.document import JsonObject
from ghostlab_formats.jobs.prompts import PromptName, Prompts
from ghostlab_formats.trials.questions import Question, SelfReportSchema
from ghostlab_wire.participants import as_target
from ghostlab_wire.v1.conversation import Participant, Participants, Skill, Subject

Locate = Callable[[str], str]
"""Where a sandbox path really is."""

# The agent is not told the goal or the criteria: it learns what the user wants as a real one would.
AGENT = """\
You are an assistant in a conversation with a user. Help with the tools that you have, and write only your next reply.
{briefing}
The conversation so far:
{transcript}

The user's new message:
{user_message}"""

# A model goes on from the last thing that it read, and that must not be the assistant's words.
_CUE = f"""\
You are the person, and you want this: {{goal}}
If you have it, or you give up, reply with {DONE} alone. If not, write your next message to the assistant:"""

USER = f"""\
Play a person who is chatting with an assistant. You are never the assistant, and you know nothing of how it works.

Who you are:
{{persona}}

What you want:
{{goal}}

Write your next message only, in a sentence or two, as this person would type it. Give details when you are asked for
them. When you have what you want, or you give up, reply with {DONE} and nothing else. Never put {DONE}
in a message that answers a question or agrees to something: wait until the assistant has acted.

The conversation so far:
{{transcript}}
{{widget_section}}
{_CUE}"""

USER_RESUMED = f"""\
The assistant says:
{{last_assistant_message}}
{{widget_section}}
{_CUE}"""

FORM = """\
Play a person who is chatting with an assistant. While it works on your last message, a form appears on your screen.

Who you are:
{persona}

What you want:
{goal}

The conversation so far:
{transcript}

The form says:
{message}

Its fields, as a JSON Schema:
{schema}

Deal with it as this person would. Reply with one of these JSON objects, and nothing else:
{{"action": "accept", "content": {{...}}}} agrees and sends it, with your values by field.
{{"action": "decline"}} says no.
{{"action": "cancel"}} closes it with no answer."""

SELF_REPORT = """\
The conversation is over. Answer a few questions about it, honestly, as the person that you played.

Who you are:
{persona}

What you wanted:
{goal}

The conversation:
{transcript}

{instructions}
Reply with one JSON object and nothing else, with these keys. Leave out any that you cannot answer.
{questions}"""

_TEMPLATE_OF_SUBJECT: dict[str, PromptName] = {"mcp": "aut", "skill": "skill_aut", "agent": "agent_aut"}


def briefing(
    participant: Participant, subject: Subject | None, locate: Locate = str, *, with_skills: bool = True
) -> str:
    """The standing instructions of a player."""
    parts = [participant.instructions, subject.instructions if subject else ""]
    if with_skills:
        parts.append(_skills_text(skills_of(participant, subject), locate))
    return "\n\n".join(part.strip() for part in parts if part.strip())


def skills_of(participant: Participant, subject: Subject | None) -> list[Skill]:
    return list({skill.name: skill for skill in [*participant.skills, *(subject.skills if subject else [])]}.values())


def is_about_skills(participant: Participant, subject: Subject | None) -> bool:
    """An agent that is tried without the skill gets the same tools, or the comparison would measure those."""
    return bool(skills_of(participant, subject)) or (subject is not None and subject.kind == "skill")


def overrides_agent_prompt(participants: Participants) -> bool:
    return participants.prompts.override(_agent_template(participants)) is not None


def agent_prompt(participants: Participants, scenario: Scenario, turns: list[Turn], locate: Locate) -> str:
    """All that an agent with no memory needs for the last of the turns."""
    subject, target = participants.subject, as_target(participants.subject)
    finds_skills = participants.agent.runner.kind in SKILL_LOADING_KINDS
    standing = briefing(participants.agent, subject, locate, with_skills=not finds_skills)
    return participants.prompts.render(
        _agent_template(participants),
        AGENT,
        briefing=f"\n{standing}\n" if standing else "",
        target_id=subject.id,
        transport=target.transport,
        capabilities=json.dumps(target.capabilities, ensure_ascii=False),
        mcp_config_path=locate(config_path(subject)),
        scenario_id=scenario.id,
        scenario_title=scenario.title,
        goal=scenario.goal,
        transcript=_transcript_text(turns[:-1]),
        user_message=turns[-1].user,
        agent_definition=json.dumps(subject.definition, ensure_ascii=False),
        agent_instructions=briefing(participants.agent, subject, with_skills=False),
        skill_instructions=_skills_text(skills_of(participants.agent, subject), locate),
    )


def user_prompt(
    prompts: Prompts, scenario: Scenario, persona: Persona | None, turns: list[Turn], *, resumed: bool, widgets: str
) -> str:
    return prompts.render(
        "user_emulator_resume" if resumed else "user_emulator",
        USER_RESUMED if resumed else USER,
        persona=_persona_text(scenario, persona),
        goal=scenario.goal,
        transcript=_transcript_text(turns),
        widget_section=widgets,
        last_assistant_message=turns[-1].assistant or "",
    )


def form_prompt(question: JsonObject, scenario: Scenario, persona: Persona | None, turns: list[Turn]) -> str:
    return FORM.format(
        persona=_persona_text(scenario, persona),
        goal=scenario.goal,
        transcript=_transcript_text(turns),
        message=json.dumps(question.get("message", ""), ensure_ascii=False),
        schema=json.dumps(question.get("requestedSchema", {}), ensure_ascii=False),
    )


def self_report_prompt(schema: SelfReportSchema, scenario: Scenario, persona: Persona | None, turns: list[Turn]) -> str:
    return SELF_REPORT.format(
        persona=_persona_text(scenario, persona),
        goal=scenario.goal,
        transcript=_transcript_text(turns),
        instructions=schema.instructions.strip(),
        questions="\n".join(f'- "{each.key}" ({_form_of(each)}): {each.prompt}' for each in schema.questions),
    )


def _form_of(question: Question) -> str:
    if question.kind == "enum":
        return f"one of: {', '.join(question.choices)}"
    if question.kind == "integer":
        limits = {"at least": question.minimum, "at most": question.maximum}
        return ", ".join(
            ["a whole number", *(f"{name} {limit}" for name, limit in limits.items() if limit is not None)]
        )
    return "true or false" if question.kind == "boolean" else "text"


def _agent_template(participants: Participants) -> PromptName:
    if participants.subject.definition and participants.prompts.override("agent_aut"):
        return "agent_aut"
    return _TEMPLATE_OF_SUBJECT[participants.subject.kind]


def _transcript_text(turns: list[Turn]) -> str:
    return "\n".join(f"{message.role.upper()}: {message.content}" for message in transcript_of(turns)) or "(none)"


def _skills_text(skills: list[Skill], locate: Locate) -> str:
    return "\n\n".join(
        f"Follow the skill '{skill.name}' where it applies. Its file is {locate(skill.path)}:\n\n{skill.text.strip()}"
        for skill in skills
    )


def _persona_text(scenario: Scenario, persona: Persona | None) -> str:
    if persona is None:
        return scenario.persona
    facts = {
        "traits": ", ".join(persona.traits),
        **persona.dimensions,
        **persona.context,
        "right now": scenario.persona,
    }
    return "\n".join(
        [f"{persona.name}: {persona.summary}", *(f"- {key}: {fact}" for key, fact in facts.items() if fact != "")]
    )
