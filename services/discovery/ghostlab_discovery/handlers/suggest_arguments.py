import asyncio

from ghostlab_discovery.values.maker import NO_VALUES, Maker
from ghostlab_discovery.values.schema import Schema
from ghostlab_formats.targets.inventory import Inventory, input_schema
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.discovery import SuggestArgumentsRequest, SuggestArgumentsResponse


async def handle(work: Work, request: SuggestArgumentsRequest) -> SuggestArgumentsResponse:
    return await asyncio.to_thread(suggest, request.inventory)


def suggest(inventory: Inventory) -> SuggestArgumentsResponse:
    reply = SuggestArgumentsResponse(arguments={}, blocked={})
    for name, tool in inventory.tools_by_name().items():
        if choices := Maker(name).arguments(Schema(input_schema(tool))):
            reply.arguments[name] = choices[0].data
        else:
            reply.blocked[name] = NO_VALUES
    return reply
