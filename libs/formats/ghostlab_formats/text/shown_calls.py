"""How every report shows the calls behind a finding that compares replies."""

import json

from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.jobs.steps import RecordedCall
from ghostlab_formats.text.wording import count, gist

MOST_CALLS = 12
LONGEST_VALUE = 120
LONGEST_ARGUMENTS = 320


def shown_calls(finding: Finding) -> list[str]:
    """A line for each call, then for what was expected and what came back. Empty for a finding that has neither."""
    outcome = {"Expected": finding.detail("expected"), "Got": finding.detail("got")}
    if all(value is None for value in outcome.values()):
        return []
    steps = [RecordedCall.model_validate(step) for step in finding.detail("steps") or []]
    calls = [f"{number}. {_line(step)}" for number, step in enumerate(steps, 1)]
    if len(calls) > MOST_CALLS:
        half = MOST_CALLS // 2
        calls[half:-half] = [f"… {count(len(calls) - MOST_CALLS, 'more call')}"]
    told = [f"{label}: {gist(str(value))}" for label, value in outcome.items() if value is not None]
    return [" ".join(line.splitlines()) for line in [*calls, *told]]


def _line(step: RecordedCall) -> str:
    if not step.tool:
        return step.label
    saved = f" gives {', '.join(f'{{{{{name}}}}}' for name in step.save)}" if step.save else ""
    return f"{step.tool} {abridged(step.arguments)}{saved}{' (at once)' if step.together else ''}"


def abridged(arguments: object) -> str:
    """Each value is cut by itself, so that a long one does not hide the id after it."""
    pairs = arguments.items() if isinstance(arguments, dict) else ()
    shown = ", ".join(f"{_json(name)}: {gist(_json(value), LONGEST_VALUE)}" for name, value in pairs)
    return f"{{{gist(shown, LONGEST_ARGUMENTS)}}}"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
