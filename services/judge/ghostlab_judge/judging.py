"""Judging one conversation: the checks always, then the model if there is one and something to judge."""

import asyncio

from ghostlab_formats.conversations.conversation import Conversation, ConversationEvent
from ghostlab_judge.checks import check
from ghostlab_judge.grading import grade, outcome_of
from ghostlab_judge.opinion import obtain_opinion
from ghostlab_judge.pages import verdict_page
from ghostlab_judge.prompt import JudgePrompt
from ghostlab_judge.skips import is_worth_an_opinion, skipped_if_cut_short
from ghostlab_judge.transcript import without_secrets
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.judge import JudgeConversationRequest, JudgeConversationResponse


async def judge(work: Work, request: JudgeConversationRequest) -> JudgeConversationResponse:
    conversation = request.conversation
    tools = _tools_shown(conversation) if request.known_tools is None else request.known_tools
    checks = check(conversation, tools)
    started = ConversationEvent(type="evaluation_started", data={"model": None, "prompt": ""})
    opinion = None
    if request.model and is_worth_an_opinion(conversation):
        prompt = await asyncio.to_thread(
            lambda: JudgePrompt(without_secrets(conversation, work.scrub), tools, request.prompt)
        )
        started.data = {"model": request.model.label, "prompt": prompt.text}
        opinion = await obtain_opinion(work, request.model, prompt, request)
    verdict = grade(conversation, checks, opinion)
    verdict, outcome = skipped_if_cut_short(conversation, verdict, outcome_of(conversation, verdict, opinion))
    verdict.owner = outcome.owner if verdict.verdict in ("partial", "fail") else None
    verdict.run_dir = request.run_dir or conversation.run_id
    finished = ConversationEvent(type="evaluation_finished", data={"verdict": verdict.verdict, "gates": verdict.gates})
    return JudgeConversationResponse(
        verdict=verdict,
        outcome=outcome,
        event_lines=f"{started.model_dump_json()}\n{finished.model_dump_json()}\n",
        files={"verdict.json": verdict.to_json(), "verdict.md": verdict_page(verdict, conversation.scenario)},
    )


def _tools_shown(conversation: Conversation) -> list[str]:
    return [tool["name"] for tool in conversation.tools if isinstance(tool.get("name"), str)]
