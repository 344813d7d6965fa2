"""What the steps of one run know of those before them."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

import regex

from ghostlab_formats.document import canonical
from ghostlab_formats.jobs.assertions import PLACEHOLDER, Assertion
from ghostlab_formats.jobs.steps import Step
from ghostlab_formats.targets.upstream import RequestPattern
from ghostlab_mcp.exchange import Exchange
from ghostlab_mcp.steps.asserting import NOTHING, Mismatch, data_in, mismatches, value_at_pointer

StepT = TypeVar("StepT", bound=Step)
PatternT = TypeVar("PatternT", bound=RequestPattern)


class StepMemory:
    def __init__(self) -> None:
        self.saved: dict[str, Any] = {}
        self._replies: dict[str, Exchange] = {}

    def fill(self, step: StepT) -> StepT:
        update = {"arguments": filled(step.arguments, self.saved), "get_file": str(filled(step.get_file, self.saved))}
        return step.model_copy(update=update | {"upstream": list(map(self.fill_request, step.upstream))})

    def fill_request(self, pattern: PatternT) -> PatternT:
        return pattern.model_copy(update={key: filled(getattr(pattern, key), self.saved) for key in ("url", "body")})

    def save(self, step: Step, exchange: Exchange) -> None:
        self.saved |= {name: value for name, at in step.save.items() if (value := look_up(at, exchange)) is not None}

    def unsaved(self, step: Step) -> list[str]:
        return [name for name in step.save if name not in self.saved]

    def remember(self, step: Step, exchange: Exchange) -> None:
        """For `unchanged` in a later step that makes the same call."""
        self._replies[call_of(step)] = exchange

    def mismatches(self, step: Step, exchange: Exchange) -> list[Mismatch]:
        assertions = [self._with_saved(each) for each in step.assertions]
        return list(mismatches(assertions, exchange, self._replies.get(call_of(step))))

    def _with_saved(self, assertion: Assertion) -> Assertion:
        update = {name: filled(getattr(assertion, name), self.saved) for name in assertion.model_fields_set}
        if "at" in update:
            update["at"] = str(update["at"])
        if "matches" in update:  # A saved value is text to find, and no pattern.
            update["matches"] = filled(
                assertion.matches, {name: re.escape(str(value)) for name, value in self.saved.items()}
            )
        return assertion.model_copy(update=update)


def call_of(step: Step) -> str:
    """The same for two steps that ask the same thing."""
    return canonical(
        step.model_dump(mode="json", exclude={"assertions", "save", "expect", "together", "sent", "upstream"})
    )


def look_up(locator: str, exchange: Exchange) -> Any:
    """None if the result holds no such thing."""
    if not exchange.succeeded:
        return None
    if locator.startswith("/"):
        value = value_at_pointer(_content_of(exchange), locator)
        return None if value is NOTHING else value
    try:
        found = regex.search(locator, exchange.text, timeout=1)
    except TimeoutError:
        return None
    if found is None or found[1] is None:
        return None
    return int(found[1]) if locator.endswith(r"(\d+)") else found[1]


def filled(arguments: Any, saved: Mapping[str, Any]) -> Any:
    """A placeholder that is the whole of a text keeps its value's type. An unknown one is just text."""
    if isinstance(arguments, dict):
        return {key: filled(value, saved) for key, value in arguments.items()}
    if isinstance(arguments, list):
        return [filled(value, saved) for value in arguments]
    if not isinstance(arguments, str):
        return arguments
    if whole := PLACEHOLDER.fullmatch(arguments):
        return saved.get(whole[1], arguments)
    return PLACEHOLDER.sub(lambda found: str(saved.get(found[1], found[0])), arguments)


def _content_of(exchange: Exchange) -> Any:
    """A result with no text, such as a picture, is its own data."""
    return data_in(exchange) if exchange.text or data_in(exchange) is not NOTHING else exchange.result
