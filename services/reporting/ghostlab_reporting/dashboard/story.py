"""A finding that compares replies, as the page tells it: the calls in order, what fed what, and the difference."""

import json
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.document import JsonObject
from ghostlab_formats.jobs.assertions import PLACEHOLDER
from ghostlab_formats.jobs.steps import RecordedCall
from ghostlab_formats.reports.results import excerpt
from ghostlab_formats.text.shown_calls import MOST_CALLS, abridged

Marked = list[str]
"""A text in pieces, of which every second one is highlighted."""

_EXPECTATION = re.compile(r"(.*? (to equal|not to contain|to contain) )(.+)", re.DOTALL)


def story(finding: Finding) -> JsonObject | None:
    expected, got = finding.detail("expected"), finding.detail("got")
    if expected is None and got is None:
        return None
    steps = [RecordedCall.model_validate(step) for step in finding.detail("steps") or []]
    told = list(_told(steps, finding.detail("replies") or []))
    if len(told) > MOST_CALLS:
        del told[MOST_CALLS // 2 : -MOST_CALLS // 2]
    return {"steps": told, **_difference(_text(expected), _text(got))}


def _text(value: object) -> str:
    return "" if value is None else excerpt(str(value))


def _told(steps: Sequence[RecordedCall], replies: Sequence[JsonObject]) -> Iterator[JsonObject]:
    """Findings of earlier releases have no replies."""
    sources: dict[str, JsonObject] = {}
    for number, step in enumerate(steps, 1):
        used = dict.fromkeys(PLACEHOLDER.findall(json.dumps([step.arguments, step.get_file], ensure_ascii=False)))
        yield {
            "number": number,
            "label": step.label,
            "arguments": abridged(step.arguments) if step.tool else "",
            "together": step.together,
            "fedBy": [sources[name] for name in used if name in sources],
            "reply": replies[number - 1] if number <= len(replies) else None,
        }
        sources |= {name: {"name": name, "number": number, "label": step.label} for name in step.save}


def _difference(expected: str, got: str) -> dict[str, Marked]:
    found = _EXPECTATION.fullmatch(expected)
    if found is None:
        return {"expected": [expected], "got": [got]}
    lead, matcher, operand = found.groups()
    if matcher == "to equal":
        wanted, seen = _unlike_words(operand, got)
        return {"expected": [lead + wanted[0], *wanted[1:]], "got": seen}
    return {"expected": [lead, operand], "got": re.split("(" + re.escape(operand.strip('"') or operand) + ")", got)}


def _unlike_words(first: str, second: str) -> tuple[Marked, Marked]:
    old, new = (re.findall(r"\w+|\W", text) for text in (first, second))
    marked: tuple[Marked, Marked] = ([""], [""])
    for change, *bounds in SequenceMatcher(None, old, new).get_opcodes():
        for pieces, words in zip(marked, (old[bounds[0] : bounds[1]], new[bounds[2] : bounds[3]]), strict=True):
            if change == "equal":
                pieces[-1] += "".join(words)
            else:
                pieces += ["".join(words), ""]
    return marked
