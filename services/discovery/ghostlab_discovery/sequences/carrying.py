"""Ids that one call returns and a later call uses. A fresh server gives out other ids, so steps name them."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from ghostlab_discovery.effects.differences import content_of
from ghostlab_discovery.lint.schema_tree import json_pointer
from ghostlab_discovery.values.data import leaves
from ghostlab_discovery.values.markers import MARKER
from ghostlab_discovery.values.words import words
from ghostlab_formats.document import slug
from ghostlab_formats.ids import unused_id
from ghostlab_formats.jobs.steps import RecordedCall, Step
from ghostlab_mcp.exchange import Exchange
from ghostlab_mcp.steps.memory import look_up

_ID_WORDS = {
    "id",
    "uuid",
    "guid",
    "key",
    "token",
    "handle",
    "cursor",
    "sha",
    "hash",
    "commit",
    "revision",
    "ref",
    "number",
    "index",
}
_LOOKS_GENERATED = re.compile(r"(?=.*\d)[\w.:=+/-]{6,200}")


def as_exchange(call: RecordedCall) -> Exchange:
    request = {"method": "tools/call", "params": {"name": call.tool, "arguments": call.arguments}}
    return Exchange(request, {"error": call.error} if call.error else {"result": call.result})


def linked_steps(calls: Sequence[RecordedCall], ids: Collection[str] = ()) -> list[Step]:
    """The calls as steps. An id that an earlier result brought up is saved there, and named here.

    `ids` are the values that are known to be such, whatever they look like.
    """
    steps: list[Step] = []
    names: dict[str, str] = {}
    typed: set[str] = set()

    def link(value: Any, key: str) -> Any:
        if isinstance(value, dict):
            return {name: link(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [link(item, key) for item in value]
        is_an_id = _may_be_an_id(value, key) or (isinstance(value, str) and value in ids)
        if is_an_id and str(value) not in typed | names.keys():
            for step, call in zip(steps, calls, strict=False):
                if locator := _locator_of(value, as_exchange(call)):
                    names[str(value)] = unused_id(slug(key, "value"), [*names.values()])
                    step.save[names[str(value)]] = locator
                    break
            else:
                typed.add(str(value))
        return f"{{{{{names[str(value)]}}}}}" if is_an_id and str(value) in names else value

    for call in calls:
        data = call.to_data()
        data = {key: value for key, value in data.items() if key not in ("result", "error")} | {"expect": call.expect}
        steps.append(Step.model_validate(data | link({key: data.get(key, []) for key in ("arguments", "assert")}, "")))
    return steps


def _may_be_an_id(value: Any, key: str) -> bool:
    if isinstance(value, bool) or not isinstance(value, str | int) or value == "" or MARKER.search(str(value)):
        return False
    return not _ID_WORDS.isdisjoint(words(key)) or (isinstance(value, str) and bool(_LOOKS_GENERATED.fullmatch(value)))


def _locator_of(value: str | int, exchange: Exchange) -> str | None:
    if not exchange.succeeded:
        return None
    for path, leaf in leaves(content_of(exchange)):
        # A small number is as likely to be a count that happens to be the same.
        is_plausible = isinstance(value, str) or value > 999 or (path and _may_be_an_id(value, str(path[-1])))
        if path and leaf == value and is_plausible:
            return json_pointer(path)
    found = re.search(rf"(?<![\w-]){re.escape(str(value))}(?![\w-])", exchange.text)
    if found is None:
        return None
    lead = re.search(r"[^\d\n]{0,20}\Z", exchange.text[max(0, found.start() - 20) : found.start()])
    shape = r"(\d+)" if isinstance(value, int) else r"([\w-]+)" if re.fullmatch(r"[\w-]+", value) else r"([^\s\"',]+)"
    locator = re.escape(lead[0] if lead else "").replace(r"\ ", " ").replace("/", r"\/") + shape
    return locator if look_up(locator, exchange) == value else None
