"""The files of a conversation's folder."""

import json

from ghostlab_conversation.attachment import CONFIG_FILE
from ghostlab_conversation.event_log import ConversationLog
from ghostlab_formats.conversations.conversation import Conversation, Elicitation, ToolCall, Turn
from ghostlab_formats.document import json_text
from ghostlab_formats.text import markdown as md
from ghostlab_wire.v1.conversation import Subject

_CALL_COLUMNS = ("Arguments", "Status", "Cause")


def run_files(conversation: Conversation, subject: Subject, log: ConversationLog) -> dict[str, str]:
    kept = {"command", "args", "env", "url", "headers"}
    servers = {server.target.id: server.target.connection.model_dump(include=kept) for server in subject.servers}
    return {
        "events.jsonl": log.text(),
        "report.md": _report(conversation),
        CONFIG_FILE: json_text({"mcpServers": servers}),
        "artifacts.json": conversation.artifacts.to_json(),
    }


def _report(conversation: Conversation) -> str:
    scenario = conversation.scenario
    facts = {
        "Status": conversation.status,
        "At fault": conversation.owner,
        "Cause": conversation.detail,
        "Target": conversation.target_id,
        "Scenario": scenario.id,
        "Persona": conversation.persona.name if conversation.persona else scenario.persona,
        "Goal": scenario.goal,
        "Skills loaded": ", ".join(sorted(conversation.skills_loaded)),
        "Turns": f"{len(conversation.turns)} of at most {scenario.max_turns}",
        **{f"Spent by the {role}": usage for role, usage in conversation.usage.items()},
    }
    return md.page(
        scenario.title or scenario.id,
        md.bullets(f"{name}: {fact}" for name, fact in facts.items() if fact),
        md.section("What the lab held back or lacked", md.bullets([*conversation.unapproved, *conversation.unserved])),
        md.section("Findings", md.bullets(f"{each.place}: {each.message}" for each in conversation.findings)),
        md.section("Warnings", md.bullets(conversation.warnings)),
        *map(_turn_section, conversation.turns),
        md.section("End state", md.bullets(check.detail for check in conversation.end_state)),
        md.section("Files created", md.bullets(md.code(file.path) for file in conversation.artifacts.created)),
    )


def _turn_section(turn: Turn) -> str:
    asked = [each for call in turn.tool_calls for each in call.elicitations]
    return md.section(
        f"Turn {turn.number}",
        f"User:\n\n{md.code_block(turn.user)}",
        md.table(("Tool", *_CALL_COLUMNS), map(_call_row, turn.tool_calls)),
        md.table(("The server asked", "The user answered"), map(_answer_row, asked)),
        md.table(("Reported, and never seen by the proxy", *_CALL_COLUMNS), map(_call_row, turn.claimed_calls)),
        md.table(("The agent's own tool", *_CALL_COLUMNS), map(_call_row, turn.builtin_calls)),
        f"Assistant:\n\n{md.code_block(turn.all_words)}" if turn.all_words else "",
    )


def _answer_row(asked: Elicitation) -> tuple[str, str]:
    return asked.message, md.code(json.dumps(asked.answer.to_data(), ensure_ascii=False)) if asked.answer else "nothing"


def _call_row(call: ToolCall) -> tuple[str, ...]:
    cause = [f"injected {call.injected}" if call.injected else "", call.failure_cause, call.failure_detail]
    arguments = json.dumps(call.arguments, ensure_ascii=False)
    return md.code(call.label.lstrip("/")), md.code(arguments), call.status, ": ".join(filter(None, cause))
