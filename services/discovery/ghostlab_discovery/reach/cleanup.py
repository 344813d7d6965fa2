"""Taking off a live target what the run put there, as far as the approvals allow."""

from contextlib import suppress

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


async def remove_what_was_made(server: Server) -> None:
    """The spec's reset hooks do this, if it has any."""
    if server.is_sealed or server.request.reset:
        return
    calls, server.history.calls = server.history.calls, []
    left = [call for call in calls if call.tool and call.tool.creates and not _is_removed(server, call, calls)]
    with suppress(TargetError, NotServedError):
        await _learn_ids(server, left)
        # The newest first, since they may refer to older ones.
        for call in left[::-1]:
            if await _remove(server, call):
                left.remove(call)
    # What was added to a record went with it.
    left = [
        call for call in left if not any(each.tool and each.tool.creates and each not in left for each in call.needs)
    ]
    if left:
        note = f"{count(len(left), 'write')} by {some(call.step.tool for call in left)} stay on the server"
        await server.work.progress(
            "warning", f"{note}, since no approved tool removes them. Their texts begin with `lab`."
        )


def _is_removed(server: Server, made: PastCall, calls: list[PastCall]) -> bool:
    names = {*made.born, *server.history.ids_made_by(made)}
    return any(
        call.subject == made.subject and destroying_verb(call.step.tool) and names & call.references
        for call in calls
        if call.number > made.number and not _is_a_dry_run(call)
    )


def _is_a_dry_run(call: PastCall) -> bool:
    return any(slot.is_dry_run and slot.get(call.arguments) for slot in (call.tool.slots if call.tool else []))


async def _learn_ids(server: Server, made: list[PastCall]) -> None:
    """A write may not have said which id it gave."""
    subjects = {call.subject for call in made if not server.history.ids_made_by(call)}
    for tool in server.tools.values():
        if tool.reads and not tool.required and tool.subject in subjects:
            await make_call(server, Step(tool=tool.name, arguments=with_room(tool, {})))


async def _remove(server: Server, made: PastCall) -> bool:
    for tool in server.tools.values():
        is_its_remover = tool.subject == made.subject and destroying_verb(tool.name)
        arguments = is_its_remover and _naming(server, tool, made)
        if arguments and (await make_call(server, Step(tool=tool.name, arguments=arguments))).succeeded:
            return True
    return False


def _naming(server: Server, remover: Tool, made: PastCall) -> JsonObject | None:
    """The arguments that name what the call made: its own of the same name, or its id, or its first text."""
    sent = {last_name(path): value for path, value in leaves(made.arguments)}
    texts = [value for value in sent.values() if markers_in(str(value))]
    arguments, ids = remover.plain_arguments or {}, server.history.ids_made_by(made)
    for slot in (each for each in remover.slots if each.names_a_thing and each.is_in(arguments)):
        value = sent.get(slot.name, next(iter(ids if slot.is_id else texts), None))
        arguments = slot.put(arguments, int(value) if slot.is_number and str(value).isdecimal() else value)
    return arguments if remover.input.accepts(arguments) else None
