"""Writes docs/reference/findings.md from the catalogue: `make docs`."""

import inspect
from pathlib import Path

from ghostlab_formats.checks.findings import kind_modules, kinds_in

PAGE = Path(__file__).parents[2] / "docs/reference/findings.md"

INTRODUCTION = """\
# Findings

<!-- Written by `make docs` from libs/formats/ghostlab_formats/checks/finding_kinds/. -->

A finding is one problem with the target. In a report, each finding says how to fix it. You can also
[accept it for now](../guides/check.md#accept-known-findings).

| Key | Content |
|---|---|
| `kind` | One of those below. It never changes between releases |
| `severity` | An `error` keeps the target from `ready`. A `warning` or an `info` does not |
| `in` | `tool:NAME`, `tool:NAME#PARAM`, `resource:URI`, `prompt:NAME`, `skill:NAME#FILE`, `instructions` or `server` |
| `pointer` | A JSON pointer into the definition or the message |
| `message`, `fix` | What is wrong, and what to do |
| `frames`, `reproduce` | The messages that showed it, and a command that shows it again |
| `accepted` | The baseline's reason, if it accepts the finding |

Each kind below is an error unless it says otherwise. An error marked "security" also fails the gate
`no_high_security_findings`.
"""


def findings_page():
    return "\n".join([INTRODUCTION, *map(_section, kind_modules())])


def _section(module):
    first, _, rest = inspect.getdoc(module).partition("\n")
    title, _, lead = first.rstrip(".").partition(": ")
    about = rest.strip() or (lead and f"{lead[0].upper()}{lead[1:]}.")
    return "\n\n".join(filter(None, [f"## {title}", about, "\n".join(map(_entry, kinds_in(module)))])) + "\n"


def _entry(kind):
    marks = ", ".join([kind.severity] * (kind.severity != "error") + ["security"] * kind.security)
    return f"- `{kind.name}`{marks and f' ({marks})'}: {kind.trigger}"


if __name__ == "__main__":
    PAGE.write_text(findings_page(), encoding="utf-8")
