"""What a refusal gives away: which values it is about, and what it would take in their place."""

import re
from functools import cached_property

from ghostlab_discovery.replies.error_text import mentions
from ghostlab_discovery.values.data import leaves, parsed_json
from ghostlab_discovery.values.files import extensions_in
from ghostlab_discovery.values.markers import MARKER
from ghostlab_discovery.values.slots import Slot
from ghostlab_discovery.values.words import ID_WORDS, quoted_examples, reaches_someone, words
from ghostlab_formats.document import JsonObject

LONGEST_READ = 1500

_SDK_PREFIX = re.compile(r"^(?:MCP error -?\d+: )?(?:Error (?:executing|calling) tool \S+ )?")
_ITEM = r"[^\s,:;()\[\]]+"
_OPENING = rf"[:\[(]\s*|\b(?:one of|use|be)\s+(?={_ITEM}(?:,| or ))"
_LIST = re.compile(rf"(?:{_OPENING})((?:{_ITEM}(?: {_ITEM})??(?:, (?:or )?| or |\|))*{_ITEM})")


class Hints:
    def __init__(self, text: str, arguments: JsonObject) -> None:
        data = parsed_json(text[:LONGEST_READ])
        said = (
            "\n".join(value for _, value in leaves(data) if isinstance(value, str)) if isinstance(data, dict) else text
        )
        self.text = _SDK_PREFIX.sub("", said[:LONGEST_READ])
        self._arguments = arguments
        self._sent = sorted({str(value) for _, value in leaves(arguments)}, key=lambda value: (-len(value), value))

    @cached_property
    def gist(self) -> str:
        """The same for two refusals that differ only in the values that they quote."""
        text = self.text
        for value in self._sent:
            text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", "", text) if 0 < len(value) < 300 else text
        return re.sub(r"[\W\d]+", " ", MARKER.sub("", re.sub(r"\S*/\S*", "", text.lower())))[:120]

    def blame(self, slot: Slot) -> int:
        """How surely the refusal is about this parameter. A quoted value and a name hold in any language."""
        named = set(slot.words) - ID_WORDS - {"name", "index"} or set(slot.words)
        return (
            3 * self.quotes(slot)
            + 3 * bool(self._quoted_part(str(slot.get(self._arguments))))
            + 2 * mentions(self.text, slot.name)
            + (named <= self._words)
        )

    def quotes(self, slot: Slot) -> bool:
        """After a colon may come the values that it would take, so they count only if none stands before it."""
        value, before = slot.get(self._arguments), self.text.rpartition(": ")[0]
        if not isinstance(value, str) or len(value) < 2:
            return False
        text = before if any(len(each) > 3 and mentions(before, each) for each in self._sent) else self.text
        return mentions(text, value.rpartition("/")[2] if slot.is_place and value[-1] != "/" else value)

    def repairs(self, slot: Slot) -> list[str]:
        """The value with what the refusal offers in place of the part that it quotes, and with a later number."""
        value = slot.get(self._arguments)
        if not isinstance(value, str) or slot.is_place:
            return []
        if part := self._quoted_part(value):
            return [value.replace(part, offer) for offer in self.offers if offer != part][:2]
        is_taken = re.fullmatch(r"[A-Za-z]+\d{1,2}", value) and not slot.names_a_thing and not self.offers
        return [f"{value}0"] if is_taken else []

    def folder_of(self, slot: Slot) -> str:
        """Where the server looked for a bare name of the lab's, if it says so."""
        name = str(slot.get(self._arguments))
        found = re.search(rf"(?<![\w:/.])(/[\w./-]+)/{re.escape(name)}", self.text) if MARKER.match(name) else None
        return found[1] if found else ""

    def _quoted_part(self, value: str) -> str:
        parts = quoted_examples(self.text)[:1]
        return next((part for part in parts if part != value and part not in self._sent and mentions(value, part)), "")

    @cached_property
    def offers(self) -> list[str]:
        """What it quotes or lists, other than what it refuses."""
        listed = [each for found in _LIST.findall(self.text) for each in re.split(r", (?:or )?| or |\|", found)]
        offers = (each.strip("'\"`.\\{} ") for each in [*quoted_examples(self.text.replace('\\"', "'")), *listed])
        quoted_first = {*quoted_examples(self.text)[:1]} & {*self._sent}
        offers = (each for each in offers if each not in quoted_first)
        fresh = [
            each
            for each in offers
            if re.search(r"\w", each) and len(each) <= 60 and each != "error" and not reaches_someone(each)
        ]
        return list(dict.fromkeys(fresh))

    @cached_property
    def numbers(self) -> list[int]:
        return [int(each) for each in dict.fromkeys(re.findall(r"(?<![\w.])\d{1,9}(?!\w)", self.text))]

    @cached_property
    def extensions(self) -> list[str]:
        return extensions_in(self._without_what_was_sent)

    @cached_property
    def folders(self) -> list[str]:
        return [each.rstrip("./") for each in re.findall(r"(?<![\w:/.])/[\w.-]+/[\w./-]+", self._without_what_was_sent)]

    @cached_property
    def _without_what_was_sent(self) -> str:
        return " ".join(word for word in self.text.split() if not MARKER.search(word))

    @cached_property
    def _words(self) -> set[str]:
        return set(words(self.text))
