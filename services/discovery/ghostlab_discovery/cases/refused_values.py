"""When the refusal of a valid input is a fault. Other calls decide that, and the refusal's language does not."""

from collections.abc import Awaitable, Callable

from ghostlab_discovery.reach.hints import Hints
from ghostlab_discovery.replies.error_text import RATE_LIMITED, mentions
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.trials import CallTrial, shown_by
from ghostlab_discovery.values.data import leaves, value_at, with_value
from ghostlab_discovery.values.variations import Variation
from ghostlab_formats.checks.finding_kinds.behaviour import INTERNAL_ERROR, VALID_INPUT_REFUSED
from ghostlab_formats.checks.findings import Finding, Kind, Severity, tool_place
from ghostlab_formats.document import JsonObject
from ghostlab_formats.jobs.plan import NOT_A_MEMBER

INTERNAL_ERROR_CODE = -32603


class RefusedValues:
    def __init__(self, tool: Tool, working: JsonObject, send: Callable[[JsonObject], Awaitable[CallTrial]]) -> None:
        self._tool = tool
        self._working = working
        self._send = send

    async def fault_in(self, variation: Variation, trial: CallTrial) -> Finding | None:
        exchange = trial.exchange
        is_polite = trial.reading in ("refusal", "opaque") and not trial.is_faulty
        if (
            not is_polite
            or exchange.why_not_served
            or exchange.upstream.is_played
            or RATE_LIMITED.search(exchange.text)
            or not self._tool.input.accepts(variation.arguments)
        ):
            return None
        fault = await self._fault(variation, trial)
        # The working call must still work, and the refusal must come again, or it is about the server's state.
        if fault is None or not await self._works(self._working) or await self._works(variation.arguments):
            return None
        message = f"With {variation.describe()}: {exchange.text}"
        return shown_by(fault[0].at(tool_place(self._tool.name, variation.param), message, severity=fault[1]), exchange)

    async def _fault(self, variation: Variation, trial: CallTrial) -> tuple[Kind, Severity] | None:
        named = [name for name in self._tool.input.properties if mentions(trial.exchange.text, name)]
        is_internal = _is_internal(trial)
        if variation.label == "left out":
            is_conditional = any(slot.shape.members and slot.is_in(variation.arguments) for slot in self._tool.slots)
            is_demanded = named == [variation.param] and not is_conditional
            return (VALID_INPUT_REFUSED, "error" if self._tool.reads else "warning") if is_demanded else None
        if variation.shorter is not None:
            return (
                (INTERNAL_ERROR, "error")
                if is_internal and not _is_internal(await self._send(variation.shorter))
                else None
            )
        if variation.expect != "success" or set(named) - {variation.param}:
            return None
        if variation.param is None:  # A rule between two parameters names one of them, or its value.
            is_explained = any(mentions(trial.exchange.text, str(value)) for _, value in leaves(variation.arguments))
            return (INTERNAL_ERROR, "error") if is_internal and not is_explained and self._tool.reads else None
        if await self._works(self._with_every_option(variation.arguments)):
            return None
        value = value_at(variation.arguments, variation.path)
        if is_internal or trial.reading == "opaque":
            # Which members a write takes may depend on the state of its record.
            return INTERNAL_ERROR, "warning" if isinstance(value, str) and not self._tool.reads else "error"
        return await self._refused_as_invalid(variation, trial, value)

    async def _refused_as_invalid(
        self, variation: Variation, trial: CallTrial, value: object
    ) -> tuple[Kind, Severity] | None:
        hints = Hints(trial.exchange.text, variation.arguments)
        is_a_number = isinstance(value, int | float)
        is_named = mentions(hints.text, str(variation.param))
        if is_a_number and is_named and self._tool.reads and set(hints.numbers) - {value}:
            return VALID_INPUT_REFUSED, "error"  # It states another bound.
        outside = with_value(variation.arguments, variation.path, -987654 if is_a_number else NOT_A_MEMBER)
        refusal = await self._send(outside) if self._tool.input.rejects(outside) else None
        sent = {"valid": variation.arguments, "outside": outside}
        gists = {Hints(each.exchange.text, sent).gist for each in (trial, refusal) if each}
        if refusal and refusal.reading == "refusal" and len(gists) == 1:
            return VALID_INPUT_REFUSED, "error"
        return (
            (VALID_INPUT_REFUSED, "warning")
            if is_named and self._tool.reads and mentions(hints.text, str(value))
            else None
        )

    def _with_every_option(self, arguments: JsonObject) -> JsonObject:
        for slot in self._tool.slots if self._tool.reads else []:
            if len(slot.path) == 1 and not slot.is_in(arguments):
                arguments = slot.put(arguments, True if slot.shape.type == "boolean" else slot.get(slot.sample))
        return arguments

    async def _works(self, arguments: JsonObject) -> bool:
        return (await self._send(arguments)).reading == "success"


def _is_internal(trial: CallTrial) -> bool:
    return (trial.exchange.error or {}).get("code") == INTERNAL_ERROR_CODE
