"""Writes docs/reference/findings.md from the catalogue: `make docs`."""

import inspect
from pathlib import Path

from ghostlab_formats.checks.findings import kind_modules, kinds_in

PAGE = Path(__file__).parents[2] / "docs/reference/findings.md"

INTRODUCTION = """\
# Findings

<!-- Written by `make docs` from libs/formats/ghostlab_formats/checks/finding_kinds/. -->

A finding is one fault of the target. Its `kind` never changes between releases.

| Key | Content |
|---|---|
| `kind` | One of those below |
| `severity` | An `error` keeps the target from `ready`. A `warning` and an `info` do not |
| `in` | `tool:NAME`, `tool:NAME#PARAM`, `resource:URI`, `prompt:NAME`, `instructions` or `server` |
| `pointer` | A JSON pointer into the definition or the frame |
| `message`, `fix` | What is wrong, and what to do |
| `frames`, `reproduce` | For a fault that a call showed: the messages, and the command that shows it again |
| `accepted` | The baseline's reason, if it accepts the finding |

P is the order of repair, 1 first. An error of a kind marked (security) also fails the gate `no_high_security_findings`.

## Accepting known findings

A baseline lets an existing server adopt the gate today. Accepted findings stay in the reports, and no longer count.

```yaml
review:
  baseline:
    - kind: invalid_default
      in: "tool:list_loans"
      reason: Old clients rely on it until version 3.
```

`in` defaults to every place, `*` in it matches any text, and a tool includes its parameters. `reason` is required.
The report names the entries that matched nothing.
"""


def findings_page():
    return "\n".join([INTRODUCTION, *map(_section, kind_modules())])


def _section(module):
    first, _, rest = inspect.getdoc(module).partition("\n")
    title, _, lead = first.rstrip(".").partition(": ")
    about = rest.strip() or (lead and f"{lead[0].upper()}{lead[1:]}.")
    rows = [
        (
            f"`{kind.name}`" + " (security)" * kind.security,
            kind.severity,
            kind.priority or "",
            kind.trigger,
            kind.advice,
        )
        for kind in kinds_in(module)
    ]
    lines = ["| " + " | ".join(str(cell).replace("|", r"\|") for cell in row) + " |" for row in rows]
    table = "\n".join(["| Kind | Severity | P | When | Fix |", "|---|---|---|---|---|", *lines])
    return "\n\n".join(filter(None, [f"## {title}", about, table])) + "\n"


if __name__ == "__main__":
    PAGE.write_text(findings_page(), encoding="utf-8")
