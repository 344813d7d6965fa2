"""How today's server answers the calls that a run recorded."""

import asyncio
import re
from datetime import UTC, datetime, timedelta
from typing import Any

from ghostlab_discovery.effects.differences import Difference, content_of, differences, is_under
from ghostlab_discovery.effects.watch import CONTROL_SECONDS
from ghostlab_discovery.sequences.carrying import as_exchange, linked_steps
from ghostlab_discovery.sequences.playing import SequencePlayer, fresh_server, require_approval
from ghostlab_discovery.trials import LONGEST_PAYLOAD, Trials
from ghostlab_formats.jobs.steps import RecordedCall
from ghostlab_formats.reports.results import excerpt
from ghostlab_formats.security.secrets import map_strings
from ghostlab_mcp.exchange import Exchange
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.discovery import ReplayCallsRequest, ReplayCallsResponse, ReplayedCall

MOST_CHANGES_SHOWN = 20

_DATE = re.compile(r"\d{4}-\d\d-\d\d")


async def replay_calls(work: Work, request: ReplayCallsRequest) -> ReplayCallsResponse:
    first = await _play(work, request, "first")
    await asyncio.sleep(CONTROL_SECONDS)
    second = await _play(work, request, "second")
    return ReplayCallsResponse(
        calls=[_compare(work, *each) for each in zip(request.calls, first, second, strict=True) if each[0].tool]
    )


async def _play(work: Work, request: ReplayCallsRequest, key: str) -> list[Exchange]:
    steps = linked_steps(request.calls)
    async with fresh_server(work, request.access, key) as server:
        require_approval(server, steps)
        return [trial.exchange async for _, trial in SequencePlayer(Trials(server)).play_all(steps)]


def _compare(work: Work, call: RecordedCall, first: Exchange, second: Exchange) -> ReplayedCall:
    replayed = ReplayedCall(tool=call.tool, arguments=call.arguments)
    if call.result is None and call.error is None:
        replayed.not_compared = "the run did not record what the server itself answered"
        return replayed
    recorded = as_exchange(call)
    if first.succeeded != recorded.succeeded:
        was, now = ("succeeded", "fails") if recorded.succeeded else ("failed", "succeeds")
        replayed.changes = [f"it {was}, and now it {now}: {excerpt(work.scrub(first.text), LONGEST_PAYLOAD)}"]
        return replayed
    if second.succeeded != first.succeeded:
        # All of its fields would seem to vary, and so excuse any change.
        replayed.not_compared = "it succeeded in one replay and failed in the other"
        return replayed
    then, today, again = (map_strings(content_of(each), work.scrub) for each in (recorded, first, second))
    varying = {each.path: each for each in differences(today, again)}
    for change in differences(then, today):
        if _is_explained(change, varying):
            replayed.ignored.append(change.where)
        elif len(replayed.changes) < MOST_CHANGES_SHOWN:
            replayed.changes.append(str(change))
    return replayed


def _is_explained(change: Difference, varying: dict[Any, Difference]) -> bool:
    variation = varying.get(change.path)
    if variation is None:
        return is_under(change.path, varying) or _only_the_day_differs(change)
    if not all(isinstance(text, str) for text in (change.before, variation.before, variation.after)):
        return True
    then, today, again = change.before.split(), variation.before.split(), variation.after.split()
    # In a sentence, only the words that vary are excused.
    steady = [index for index, pair in enumerate(zip(today, again, strict=False)) if pair[0] == pair[1]]
    if len(today) != len(again) or not steady:
        return True
    return len(then) == len(today) and all(
        then[index] == today[index] or _only_the_day_differs(Difference((), then[index], today[index]))
        for index in steady
    )


def _only_the_day_differs(change: Difference) -> bool:
    """Two replays share their day, and the recording may not."""
    days = [datetime.now(UTC) + timedelta(days=offset) for offset in (-1, 0, 1)]
    if change.after in [day.strftime("%A") for day in days]:
        return True
    is_today = any(day.date().isoformat() in str(change.after) for day in days)
    return is_today and _DATE.sub("", str(change.before)) == _DATE.sub("", str(change.after))
