"""Scenarios, runners and datasets, and a short way to hold a conversation."""

import json
import sys
import uuid
from pathlib import Path

from ghostlab._internal.inputs.participants import ParticipantResolver
from ghostlab._internal.inputs.under_test import UnderTest
from ghostlab_formats.agents.runner import Runner
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.reports.outcome import CaseRef
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.targets.target import Target
from ghostlab_planner.judged_conversation import hold_and_judge
from ghostlab_wire.v1.conversation import ConverseRequest
from ghostlab_wire.v1.planner import Judging
from support.programs import ROOT

EXAMPLES = ROOT / "docs/examples"
PANTRY = [sys.executable, str(EXAMPLES / "conversations/pantry.py")]
PUPPET = {"kind": "process", "command": [sys.executable, str(ROOT / "tests/servers/puppet_agent.py")]}
SILENT = {"kind": "script"}
GET_RICE = {"tool": "stock_get", "arguments": {"item": "rice"}}
ADD_RICE = {"tool": "stock_add", "arguments": {"item": "rice", "kilos": 1}}


def directive(call):
    return f"[[call {call['tool']} {json.dumps(call.get('arguments', {}))}]]"


def script(*calls, reply="{result}"):
    return {"kind": "script", "turns": [{"calls": list(calls), "reply": reply}]}


def saying(*messages):
    return {"kind": "script", "turns": [{"reply": message} for message in messages]}


def scenario(opening="How much rice is left?", **changes):
    fields = {"id": "rice", "title": "Rice", "persona": "A cook", "goal": "Learn the stock", "max_turns": 3}
    return fields | {"opening_message": opening} | changes


def target(command=PANTRY, **connection):
    return {"id": "pantry", "transport": "stdio", "connection": {"command": list(map(str, command)), **connection}}


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(data))
    return path


def write_dataset(folder, scenarios, statuses=None):
    write(folder / "personas/cook.json", {"id": "cook", "summary": "Cooks"})
    for each in scenarios:
        write(folder / f"scenarios/{each['id']}.json", each)
    ids = [each["id"] for each in scenarios]
    cases = [{"id": name, "persona": "cook", "scenario": name, "status": (statuses or {}).get(name)} for name in ids]
    write(folder / "dataset.json", {"name": "kitchen", "seed": 7, "cases": cases})
    return folder


def events_in(folder):
    return [json.loads(line) for line in Path(folder, "events.jsonl").read_text().splitlines()]


async def converse(work, agent, story=None, *, user=SILENT, server=None, under_test=None, backend=None, timeout=60):
    resolver = ParticipantResolver(work.put_blob, Secrets(), backend)
    under_test = under_test or UnderTest.of_target(Target.model_validate(server or target()), Path())
    participants = await resolver.participants(under_test, Runner.model_validate(agent), Runner.model_validate(user))
    participants.request_timeout = timeout
    return ConverseRequest(participants=participants, scenario=Scenario.model_validate(story or scenario()))


async def hold(work, *parts, **options):
    return (await work.call(await converse(work, *parts, **options), key=uuid.uuid4().hex)).conversation


async def judged(work, *parts, judge=None, **options):
    """The case's row."""
    request = await converse(work, *parts, **options)
    return await hold_and_judge(work, CaseRef(case=uuid.uuid4().hex), request, Judging(model=judge))
