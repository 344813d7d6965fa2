"""A widget in the hands of a user in mid-conversation. One that freezes is reported, and raises nothing."""

import contextlib
import json

from ghostlab_formats.conversations.conversation import ToolCall
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import HarnessError
from ghostlab_formats.targets.apps import Intent, IntentOutcome
from ghostlab_mcp.apps.intents import carry_out
from ghostlab_mcp.apps.view import WidgetFrozenError, WidgetView
from ghostlab_mcp.exchange import text_of


class WidgetOperator:
    def __init__(self, view: WidgetView) -> None:
        self._view = view
        self._errors_taken = 0

    async def load(self) -> None:
        with contextlib.suppress(WidgetFrozenError):
            await self._view.load()
            await self._view.check_not_blank()
        if self._view.problems.follow_from_no_network:
            raise HarnessError(self._view.problems.network_advice)

    async def tear_down(self) -> None:
        with contextlib.suppress(WidgetFrozenError):
            if not self._view.is_frozen:
                await self._view.tear_down()

    async def outline(self) -> str:
        with contextlib.suppress(WidgetFrozenError):
            if not self._view.is_frozen:
                return await self._view.outline() or "(It is blank.)"
        return "(It is frozen.)"

    async def carry_out(self, intent: Intent) -> tuple[IntentOutcome, list[ToolCall]]:
        """What came of it, and the calls that the widget made meanwhile."""
        known = len(self._view.bridge.calls)
        outcome = IntentOutcome(intent=intent, ok=False, error="The widget is frozen.")
        with contextlib.suppress(WidgetFrozenError):
            if not self._view.is_frozen:
                outcome = await carry_out(self._view, intent)
        return outcome, self._view.bridge.calls[known:]

    def take_errors(self) -> list[str]:
        errors = [finding.message for finding in self._view.problems.findings if finding.severity == "error"]
        new, self._errors_taken = errors[self._errors_taken :], len(errors)
        return new

    def take_messages(self) -> list[str]:
        """What the widget has said in the user's name."""
        return list(filter(None, map(_words_in, self._take("ui/message"))))

    def take_context(self) -> str:
        """Each update replaces the one before."""
        return next(map(_words_in, reversed(self._take("ui/update-model-context"))), "")

    def _take(self, method: str) -> list[JsonObject]:
        recorded = self._view.bridge.recorded
        taken = [entry["params"] for entry in recorded if entry["method"] == method]
        recorded[:] = [entry for entry in recorded if entry["method"] != method]
        return taken


def _words_in(params: JsonObject) -> str:
    structured = params.get("structuredContent")
    return text_of(params) or (json.dumps(structured, ensure_ascii=False) if structured else "")
