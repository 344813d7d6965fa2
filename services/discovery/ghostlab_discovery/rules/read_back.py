"""`write_not_read_back`: text that is easy to mangle makes the same trip as plain words."""

import html
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from urllib.parse import unquote

from ghostlab_discovery.history import PastCall
from ghostlab_discovery.rules.experiment import (
    Experiment,
    NotComparableError,
    Suspicion,
    Trial,
    View,
    contains,
    require,
)
from ghostlab_discovery.rules.recipe import Recipe
from ghostlab_discovery.values.data import leaves
from ghostlab_discovery.values.slots import Slot
from ghostlab_discovery.values.words import as_typed
from ghostlab_formats.checks.finding_kinds.state import WRITE_NOT_READ_BACK
from ghostlab_formats.checks.findings import Severity
from ghostlab_formats.reports.results import excerpt

_NOT_LATIN = "é 東京 море 🙂"
_REPLACEMENT_PATTERNS = "$$5 $& \\1"
_BACKSLASHES, _PLACEHOLDERS = "C:\\new\\tab", "5% %s %20 {x}"
_IN_ONE_LINE = [_REPLACEMENT_PATTERNS, 'it\'s "q"', _BACKSLASHES, _PLACEHOLDERS, "a+b=c; d, e|f #g", _NOT_LATIN]
_WINDOWS_LINES = "one\r\ntwo"
_LONG = "word " * 300 + "end"
_OF_SOME_SIZE = ["one\ntwo", _WINDOWS_LINES, _LONG]
_SAYS_IT_REWRITES = r"sanitiz|sanitis|slug|strip(s|ped)|normali[sz]|transliterat|summari[sz]|translat"
_TAKES_PATTERNS = r"regex|regular expression|back.?reference|capture group|\$1"
_TAKES_PLACEHOLDERS = r"template|placeholder"


def awkward_text(experiment: Experiment) -> Iterator[Trial]:
    recipe = experiment.recipe
    for slot in recipe.shown_texts[: experiment.breadth]:
        if not re.search(_SAYS_IT_REWRITES, slot.description, re.IGNORECASE):
            yield from (partial(_survives, slot, pieces) for pieces in _pieces_for(recipe, slot))


def _pieces_for(recipe: Recipe, slot: Slot) -> list[list[str]]:
    # A name may have to fit a file system or an address.
    if recipe.is_a_key(slot.get(recipe.call.arguments)) or recipe.tool.says(r"sanitiz|sanitis"):
        return [[_NOT_LATIN]]
    skipped = [_REPLACEMENT_PATTERNS, _BACKSLASHES] if recipe.tool.says(_TAKES_PATTERNS) else []
    skipped += [_REPLACEMENT_PATTERNS, _PLACEHOLDERS] if skipped or recipe.tool.says(_TAKES_PLACEHOLDERS) else []
    # An edit may rightly give new lines the endings of those around them.
    skipped += [_WINDOWS_LINES] if any(each.is_search for each in recipe.references()) else []
    groups = [_IN_ONE_LINE] if "name" in slot.words else [_IN_ONE_LINE, _OF_SOME_SIZE]
    return [[piece for piece in group if piece not in skipped] for group in groups]


async def _survives(slot: Slot, pieces: list[str], experiment: Experiment) -> Suspicion | None:
    """All the pieces go in one text. Only if that fails does each go alone."""
    with suppress(NotComparableError):
        if len(pieces) > 1 and not await _trip(experiment, slot, " ".join(pieces)):
            return None
    was_compared = False
    for piece in pieces:
        with suppress(NotComparableError):
            suspicion, was_compared = await _trip(experiment, slot, piece), True
            if suspicion:
                plain = "Plain Words".ljust(min(len(piece), 200), "s")
                return None if await _trip(experiment, slot, plain) else suspicion
    require(was_compared)
    return None


async def _trip(experiment: Experiment, slot: Slot, piece: str) -> Suspicion | None:
    recipe, server = experiment.recipe, experiment.server
    marker, head, tail = slot.get(recipe.call.arguments), server.new_marker(), server.new_marker()
    text, reads = f"{head} {piece} {tail}", [read for read in recipe.reads if read.shows(marker)]
    require(slot.schema.accepts(text))
    scene = await experiment.scene()
    write = await scene.act({marker: text})
    view = await scene.look_for(head, reads)
    found = [(read, span) for read in view.reads for span in _spans(read, head, tail)]
    if any(_is_faithful(text, span, read) for read, span in found) or _is_split_into_a_list(view, head, tail):
        return None
    read, got = max(found, key=lambda each: tail in each[1].lower(), default=(view.reads[0], ""))
    # A list may show only the start or the first line of a text, and say so.
    require(not got.rstrip("\"' ").endswith(("...", "…")) and "truncated" not in read.text)
    message = f"`{slot.name}` was written as {as_typed(excerpt(text, 90))}, and {read.step.label} "
    message += f"returns {as_typed(excerpt(got, 90))}." if got else "does not return it."
    severity: Severity | None = "warning" if any(each in piece for each in _OF_SOME_SIZE) else None
    shown = as_typed(got) if got else ""
    return Suspicion(
        WRITE_NOT_READ_BACK, message, [write, read], [contains(text)], severity=severity, slot=slot, got=shown
    )


def _spans(read: PastCall, head: str, tail: str) -> Iterator[str]:
    """From the first marker to the second, or else to the end of the value."""
    for _, value in leaves(read.data) if head not in read.sent_markers else []:
        for found in re.finditer(rf"{head}(?:(?:(?!{head}).)*?{tail}|[^\n]*)", str(value), re.DOTALL | re.IGNORECASE):
            yield found[0]


def _is_faithful(sent: str, got: str, read: PastCall) -> bool:
    """Letter case, Unicode form, runs of spaces and escapes for display may change."""
    readings = [got, re.sub(r"\\([^\w\s'\"])", r"\1", got)]
    readings += [html.unescape(each.replace("<br>", "\n")) for each in readings]
    is_in_a_page = isinstance(read.data, str) or ("\n" in read.text and not _is_a_field(read, got))
    readings += _unquoted(got) if is_in_a_page else []
    # A page that is laid out for reading has its own line endings. A file that is returned whole has not.
    is_laid_out = is_in_a_page and read.tool is not None and not str(read.data).strip().startswith(got)
    return any(
        _plain(each) == _plain(sent) and (is_laid_out or "\n" not in each or ("\r\n" in sent) == ("\r\n" in each))
        for each in readings
    )


def _unquoted(text: str) -> list[str]:
    """What it may stand for as a literal of code, a cell of CSV, a part of a URL, or indented or numbered lines."""
    literal = text.encode("latin-1", "backslashreplace").decode("unicode_escape", "ignore")
    literal = literal.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return [literal, text.replace('""', '"'), unquote(text), re.sub(r"\n\W*(?:\d+\W+)?", "\n", text)]


def _is_a_field(read: PastCall, text: str) -> bool:
    return any(isinstance(value, str) and value.strip() == text for _, value in leaves(read.data))


def _is_split_into_a_list(view: View, head: str, tail: str) -> bool:
    """As for tags with commas between, or a text that is returned line by line."""
    for read in view.reads:
        ends = [[path for path, value in leaves(read.data) if each in str(value).lower()] for each in (head, tail)]
        if any(
            first != last and _without_indexes(first) == _without_indexes(last) for first in ends[0] for last in ends[1]
        ):
            return True
    return False


def _without_indexes(path: tuple[str | int, ...]) -> list[str]:
    return [step for step in path if isinstance(step, str)]


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
