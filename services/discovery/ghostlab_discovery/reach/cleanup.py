"""Taking off a live target what the run put there, as far as the approvals allow."""

from contextlib import suppress
from typing import Any, NamedTuple

from ghostlab_discovery.history import PastCall
from ghostlab_discovery.reach.calling import make_call
from ghostlab_discovery.reach.search import with_room
from ghostlab_discovery.server import Server
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.values.data import last_name, leaves
from ghostlab_discovery.values.markers import markers_in
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import TargetError
from ghostlab_formats.jobs.steps import Step
from ghostlab_formats.text.wording import count, some
from ghostlab_mcp.exchange import NotServedError
from ghostlab_mcp.risk import destroying_verb


class _Made(NamedTuple):
    call: PastCall
    id: str


async def remove_what_was_made(server: Server) -> None:
    """The spec's reset hooks do this, if it has any."""
    if server.is_sealed or server.access.reset:
        return
    calls, server.history.calls = server.history.calls, []
    creations = [call for call in calls if call.tool and call.tool.creates]
    with suppress(TargetError, NotServedError):
        await _learn_ids(server, creations)
    made = [_Made(call, each) for call in creations for each in server.history.ids_made_by(call) or [""]]
    left = [each for each in made if not any(_removed(call, each) for call in calls)]
    with suppress(TargetError, NotServedError):
        # The newest first, since they may refer to older ones.
        for each in left[::-1]:
            if await _remove(server, each):
                left.remove(each)
    # What was added to a record went with it.
    gone = {*creations} - {each.call for each in left}
    if stay := [each.call.step.tool for each in left if gone.isdisjoint(each.call.needs)]:
        note = f"{count(len(stay), 'write')} by {some(stay)} stay on the server, since no approved tool removes them."
        await server.work.progress("warning", f"{note} Their texts begin with `lab`.")


def _removed(call: PastCall, made: _Made) -> bool:
    names = {made.id} if made.id else {*made.call.born}
    is_its_remover = call.subject == made.call.subject and destroying_verb(call.step.tool) and not _is_a_dry_run(call)
    return bool(is_its_remover and call.number > made.call.number and names & call.references)


def _is_a_dry_run(call: PastCall) -> bool:
    return any(slot.is_dry_run and slot.get(call.arguments) for slot in call.slots)


async def _learn_ids(server: Server, made: list[PastCall]) -> None:
    """A write may not have said which id it gave."""
    subjects = {call.subject for call in made if not server.history.ids_made_by(call)}
    for tool in server.tools.values():
        if tool.reads and not tool.required and tool.subject in subjects:
            await make_call(server, Step(tool=tool.name, arguments=with_room(tool, {})))


async def _remove(server: Server, made: _Made) -> bool:
    for tool in server.tools.values():
        is_its_remover = tool.subject == made.call.subject and destroying_verb(tool.name)
        arguments = is_its_remover and _naming(tool, made)
        if arguments and (await make_call(server, Step(tool=tool.name, arguments=arguments))).succeeded:
            return True
    return False


def _naming(remover: Tool, made: _Made) -> JsonObject | None:
    """The arguments that name what the call made: its own of the same name, or its id, or its first text."""
    sent = {last_name(path): value for path, value in leaves(made.call.arguments)}
    text = next((value for value in sent.values() if markers_in(str(value))), None)
    arguments = remover.plain_arguments or {}
    for slot in (each for each in remover.slots if each.names_a_thing and each.is_in(arguments)):
        value: Any = sent.get(slot.name, (made.id or None) if slot.is_id else text)
        arguments = slot.put(arguments, int(value) if slot.is_number and str(value).isdecimal() else value)
    return arguments if remover.input.accepts(arguments) else None
