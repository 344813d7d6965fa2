"""Writes into the files that users edit too, and leaves all that does not change as they wrote it."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from ghostlab._internal.editing.merging import is_same, with_changes
from ghostlab._internal.editing.patching import is_json, patched
from ghostlab_formats.document import JsonObject, utf8
from ghostlab_formats.errors import UsageError
from ghostlab_formats.files import write_atomically
from ghostlab_formats.jobs.plan import Plan
from ghostlab_formats.parsing.reader import parse_data, read_text
from ghostlab_formats.parsing.yaml_writer import as_stored
from ghostlab_planner.pages.plan import plan_files, plan_page

_BOM = "\ufeff"


def replace_section(path: Path, key: str, value: Any) -> None:
    text = read_text(path)
    data = parse_data(text, path)
    _rewrite(path, text, data, data | {key: value}, [key])


def save_plan(path: Path, plan: Plan, before: JsonObject | None) -> None:
    """`before` is the data of the plan that this one was made from, if there was one."""
    if before is None or not path.exists():
        files = plan_files(plan, path.name)
    else:
        text = read_text(path)
        data, after = parse_data(text, path), plan.to_data()
        # The counts were computed on reading, so they say nothing of the file's.
        _rewrite(path, text, data, with_changes(data, before | {"suites": None}, after), after)
        files = plan_page(plan, path.name)
    for name, content in files.items():
        write_atomically(path.with_name(name), content)


def saved_like(path: Path, text: str) -> bytes:
    """Keeps the BOM and the line ends, so that a diff shows only what was edited."""
    original = path.read_bytes()
    bom = _BOM if original.startswith(_BOM.encode()) else ""
    return utf8(bom + text.replace("\n", "\r\n" if b"\r\n" in original else "\n"))


def _rewrite(path: Path, text: str, data: JsonObject, wanted: JsonObject, sections: Collection[str]) -> None:
    wanted = wanted if is_json(text) else as_stored(wanted)
    changed = ", ".join(f"'{key}'" for key in sections if not is_same(data.get(key), wanted.get(key)))
    with suppress(UsageError, yaml.YAMLError):
        # A change under an anchor reaches its aliases too. The next round writes their own values back.
        for _ in range(3):
            text = patched(text, data, wanted, sections)
            if is_same(data := parse_data(text, path), wanted):
                write_atomically(path, saved_like(path, text))
                return
    raise UsageError(
        f"{path}: {changed} cannot be rewritten without changing the rest of the file. "
        "Write out the values that an alias (*NAME) takes from there."
    )
