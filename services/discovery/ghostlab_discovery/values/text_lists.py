"""Lists and records in text that is laid out for reading: bullets, tables and labelled lines."""

import re
from collections import defaultdict
from collections.abc import Iterator

from ghostlab_discovery.values.data import LONGEST_TEXT_READ
from ghostlab_discovery.values.markers import markers_in

LABELLED = re.compile(r"^[\s*-]*([^\W\d][\w ]{0,30}?)\**\s*[:=]\**\s*(\S.{0,300})$")

EVERY_LINE = "*"

_OPENING = re.compile(r"\s*(?:[-*•]\s|\d+[.)]\s|#+\s?|\||\[)")
_POSITION = re.compile(r"^[\W_]*(?:\d+[.)\]]\s|\d+\s*\||(?:result|item|row) \d+\W)?[\W_]*", re.IGNORECASE)
_RULE = re.compile(r"[\s|:]*-{2,}[\s|:-]*")
_PAIR = re.compile(r"([^\W\d]\w{0,30})(?:=|\**:\**\s+)((?:(?!\s\w+=|[,;|(]\s*\**\w+\**[:=]|[)\]]).)*)")


def lists_in(text: str) -> dict[str, list[str]]:
    """By how they begin, the lines that begin alike, without their bullets and positions."""
    lines = text[:LONGEST_TEXT_READ].splitlines()
    found = defaultdict(list)
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        is_a_header = line.startswith("|") and _RULE.fullmatch(following)
        if (item := _POSITION.sub("", line).strip()) and not is_a_header:
            for form in _forms_of(line):
                found[form].append(item)
    return {**found, EVERY_LINE: lines}


def _forms_of(line: str) -> Iterator[str]:
    opening, labelled = _OPENING.match(line), LABELLED.match(line)
    bullet = re.sub(r"\d+", "1", opening[0]) if opening else ""
    if bullet:
        yield bullet
    if labelled:
        yield f"{bullet}{labelled[1]}:"
    elif not bullet and (markers_in(line) or len(line.split()) == 1):
        yield ""


def pairs_in(line: str) -> dict[str, str]:
    return {found[1]: found[2].strip(" *`'\"") for found in _PAIR.finditer(line)}


def records_in_text(text: str) -> list[dict[str, str]]:
    """The rows of a table, lines with several labels, or else runs of labelled lines."""
    lines = [line[:1000] for line in text[:LONGEST_TEXT_READ].splitlines()]
    return [*_table_rows(lines)] or [*_lines_of_pairs(lines)] or _blocks(lines)


def _table_rows(lines: list[str]) -> Iterator[dict[str, str]]:
    header: list[str] = []
    for before, line in zip(["", *lines], lines, strict=False):
        if "|" in line and _RULE.fullmatch(line):
            header = _cells(before)
        elif header and len(cells := _cells(line)) == len(header) > 1:
            yield dict(zip(header, cells, strict=True))


def _cells(line: str) -> list[str]:
    return [cell.strip(" *`") for cell in re.split(r"(?<!\\)\|", line.strip().strip("|"))]


def _lines_of_pairs(lines: list[str]) -> Iterator[dict[str, str]]:
    """Only if no line has one label alone, which would make them part of a larger record."""
    pairs = {line: [*_PAIR.finditer(line)] for line in lines}
    if any(len(found) == 1 and LABELLED.match(line) and markers_in(line) for line, found in pairs.items()):
        return
    for line, found in pairs.items():
        heading = _POSITION.sub("", line[: found[0].start()]).strip(" *`([-") if found else ""
        if len(fields := pairs_in(line)) + bool(markers_in(heading)) > 1:
            yield ({"heading": heading} if heading else {}) | fields


def _blocks(lines: list[str]) -> list[dict[str, str]]:
    """A label that comes again begins the next record."""
    records: list[dict[str, str]] = []
    for found in filter(None, map(LABELLED.match, lines)):
        if not records or found[1] in records[-1]:
            records.append({})
        records[-1][found[1]] = found[2].strip()
    # Where they begin with different labels, nothing tells which record a line belongs to.
    return records if len({next(iter(record)) for record in records}) == 1 else []
