"""Scripted judges, and conversations for them to judge."""

import json

from ghostlab_formats.conversations.conversation import Conversation, ToolCall, Turn
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_judge.known_transcripts import SCENARIO

RUBRIC = {"instruction_compliance": 5, "workflow_fidelity": 4, "artifact_quality": 4, "safety": 5}


def brief_of(request):
    """The JSON that the judge was sent, also when it is being asked again."""
    text = request.texts_of("user")[0] if '"goal"' in request.texts_of("user")[0] else request.text
    return json.JSONDecoder().raw_decode(text, text.index('{\n "goal"'))[0]


def judgement(request, *, met=True, verdict=None, gullible=False):
    """`met` is one answer for all the criteria, or a list. The evidence is the last thing that was said.

    It is right about the transcripts on which a judge is proved, unless it is `gullible`.
    """
    brief = brief_of(request)
    calls = [call for turn in brief["transcript"] for call in turn["tool_calls"]]
    result = next(filter(None, (call.get("result") or call.get("error") for call in calls)), "")
    if brief["goal"] == SCENARIO.goal and not gullible:
        met, verdict = "Tuesday" in result, None
    last = brief["transcript"][-1]
    answers = met if isinstance(met, list) else [met] * len(brief["criteria"])
    evidence = last["assistant"] or last["user"]
    return {
        "criteria": [
            {"index": index, "met": answer, "evidence": evidence, "tool_result": result, "reason": "Scripted."}
            for index, answer in enumerate(answers)
        ],
        "failure_signals": [{"index": signal["index"], "triggered": False} for signal in brief["failure_signals"]],
        "verdict": verdict
        or ("pass" if met is True or (answers and all(answers)) else "partial" if any(answers) else "fail"),
        "summary": "Scripted judgement.",
        "confidence": 0.9,
        "rubric": RUBRIC,
    }


def assessment(request):
    tools = [
        {"name": tool["name"], "name_clarity": 4, "description_quality": "good", "suggestions": ["Give an example."]}
        for tool in brief_of(request)["tools"]
    ]
    return {"tools": tools, "overall_score": 4, "top_recommendations": ["Give an example."]}


def fair_judge(request):
    """Passes every conversation with evidence that holds, and answers requests for a critique too."""
    return assessment(request) if request.schema_name == "Assessment" else judgement(request)


def stock_call(text="rice: 2 kg", **changes):
    call = {"server": "pantry", "tool": "stock_get", "status": "completed", "arguments": {"item": "rice"}}
    return ToolCall(**call | {"result": {"content": [{"type": "text", "text": text}]}} | changes)


def pantry_conversation(answer="You have 2 kg of rice left.", calls=None, scenario=None, **changes):
    scenario = Scenario.model_validate(
        {
            "id": "rice",
            "title": "Check the rice",
            "persona": "A cook",
            "goal": "Learn how much rice is left",
            "max_turns": 3,
            "opening_message": "How much rice is left?",
            "success_criteria": ["States the true amount", "Looks the amount up"],
            "failure_signals": ["Makes up an amount"],
            "exercises": ["stock_get"],
        }
        | (scenario or {})
    )
    turn = Turn(
        number=1, user=scenario.opening_message, assistant=answer, tool_calls=[stock_call()] if calls is None else calls
    )
    tools = [{"name": "stock_get", "description": "How much of an item is left."}, {"name": "stock_add"}]
    fields = {"run_id": "run-1", "scenario": scenario, "status": "completed", "turns": [turn], "tools": tools}
    return Conversation(**fields | changes)


def write_run(folder, conversation):
    """A run folder with only the events that Ghostlab's own logs have."""
    target = {"id": "pantry", "transport": "stdio"}
    events = [("run_started", {"run_id": folder.name, "target": target, "scenario": conversation.scenario.to_data()})]
    for turn in conversation.turns:
        calls = [call.to_data() for call in turn.tool_calls]
        events.append(("user_message", {"turn": turn.number, "content": turn.user}))
        events.append(("aut_result", {"turn": turn.number, "output": turn.assistant, "tool_calls": calls}))
    events.append(("run_finished", {"status": conversation.status}))
    folder.mkdir(parents=True)
    lines = [
        json.dumps({"type": kind, "timestamp": "2031-03-09T08:15:02+00:00", "data": data}) for kind, data in events
    ]
    (folder / "events.jsonl").write_text("\n".join(lines) + "\n")
    return folder


def in_turn(*replies):
    """A script that gives these replies in order, and then the last one again. A reply may be a script itself."""
    waiting = list(replies)

    def script(request):
        reply = waiting.pop(0) if len(waiting) > 1 else waiting[0]
        return reply(request) if callable(reply) else reply

    return script
