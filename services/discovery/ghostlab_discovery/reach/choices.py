"""The values to try for one parameter, the likeliest to work first."""

import base64
import posixpath
import re
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import chain, zip_longest
from typing import Any

from ghostlab_discovery.reach.hints import Hints
from ghostlab_discovery.server import Server
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.values.data import Path, leaves, parsed_json
from ghostlab_discovery.values.files import extensions_in, sample_file
from ghostlab_discovery.values.known import GOOD_FIT, Known, described_things
from ghostlab_discovery.values.markers import is_marker, markers_in
from ghostlab_discovery.values.slots import Slot
from ghostlab_discovery.values.words import ID_WORDS, is_place, is_wait, quoted_examples, reaches_someone, subject_of
from ghostlab_formats.document import JsonObject, canonical
from ghostlab_formats.jobs.steps import FileToPut

MOST_KNOWN = 4

_URL = re.compile(r"""https?://[^\s"'`<>]*[\w/]""")
_EXISTING = {"old", "source", "src", "from", "existing", "parent", "current", "base", "input", "template"}
_NEW = {"new", "destination", "dest", "dst", "output", "out"}


class Choices:
    def __init__(
        self,
        server: Server,
        tool: Tool,
        near: Collection[int] = (),
        *,
        puts_files: bool = True,
        as_a_read: bool = False,
    ) -> None:
        """`near` are the numbers of the calls whose values come first."""
        self.files: dict[str, FileToPut] = {}
        """By value, the file that must be put before it is sent."""
        self._server = server
        self._tool = tool
        self._reads = tool.reads or as_a_read
        self._near = near
        self._puts_files = puts_files and server.is_sealed
        self._markers: dict[Path, str] = {}
        self._extensions: dict[Path, list[str]] = {}
        self._beside: dict[Path, JsonObject] = {}
        self._matches: dict[tuple[Path, str], list[tuple[int, Known]]] = {}

    def of(self, slot: Slot, arguments: JsonObject, hints: Hints | None = None) -> Iterator[Any]:
        """Values that go with the arguments before it. With `hints`, what the refusal offers is among them."""
        earlier = self._tool.slots[: self._tool.slots.index(slot)]
        self._beside[slot.path] = {
            each.param: each.get(arguments) for each in earlier if len(each.path) == 1 and each.is_in(arguments)
        }
        values = self._place(slot, hints) if slot.is_place else self._value(slot, hints)
        distinct = {canonical(value): value for value in [*(hints.repairs(slot) if hints else []), *values]}
        return (value for value in distinct.values() if value not in ("", None) and slot.schema.accepts(value))

    def fresh(self, slot: Slot) -> str:
        if slot.path not in self._markers:
            self._markers[slot.path] = self._server.new_marker()
        return self._markers[slot.path]

    def known(self, slot: Slot, least_fit: int = GOOD_FIT, below: int = 100) -> list[Any]:
        if slot.is_address:
            return []
        beside = self._beside.get(slot.path, {})
        if (key := (slot.path, canonical(beside))) not in self._matches:
            self._matches[key] = self._server.known.matches(
                self._tool.name, _looked_up_as(slot), slot.description, self._near, beside
            )
        fitting = [each for fit, each in self._matches[key] if least_fit <= fit < below]
        values = (_typed(slot, each.value) for each in fitting if not (slot.is_place and "text" in each.topic))
        usable = (each for each in values if each is not None and (slot.is_place or not self._reaches_someone(each)))
        return list(dict.fromkeys(usable))[:MOST_KNOWN]

    def best_fit(self, slot: Slot) -> int:
        matches = self._matches.get((slot.path, canonical(self._beside.get(slot.path, {}))), [])
        return max((fit for fit, _ in matches), default=GOOD_FIT)

    def seems_a_reference(self, slot: Slot) -> bool:
        """Whether a value that exists is likelier to be wanted than a new one."""
        if self._reads or self._tool.removes or slot.is_search:
            return True
        if slot.is_named(_NEW):
            return False
        things, described = set(slot.words) - ID_WORDS - {"name"}, described_things(slot.description)
        is_anothers = described and described.isdisjoint({*self._tool.subject, "new", "unique"}) and self.known(slot)
        is_its_own = not things or (things <= self._tool.subject and slot.param not in self._tool.required)
        if self._tool.creates and is_its_own:
            return slot.is_id and (len(slot.path) > 1 or bool(is_anothers))
        return slot.is_id or slot.is_named(_EXISTING) or bool(is_anothers) or slot.name in self._server.references

    def _value(self, slot: Slot, hints: Hints | None) -> Iterator[Any]:
        made = slot.plain_values
        if slot.shape.type == "boolean" and slot.words == ("confirm",) and self._server.is_sealed:
            yield True
        elif slot.is_number:
            yield from self._number(slot, made, hints)
        elif slot.shape.type == "object":
            keys = [each for each in quoted_examples(slot.description) if each.isidentifier()][:4]
            yield {key: [1] if key.endswith("s") else self.fresh(slot) for key in keys}
        elif slot.is_sql:
            yield from self._sql(slot, made)
        elif slot.is_text and not slot.is_address:
            yield from self._text(slot, made, hints)
        yield from made
        if slot.is_address and self._server.is_sealed and self._server.probe.upstream:
            # A tool may take only the addresses of its own site, and the lab plays every host.
            yield from _URL.findall(f"{slot.description} {self._tool.description}")[:2]
        yield from slot.shape.members

    def _number(self, slot: Slot, made: list[Any], hints: Hints | None) -> Iterator[Any]:
        if is_wait(slot.name):
            return
        is_an_index = slot.is_named({"index", "idx"})
        yield from self.known(slot) if slot.names_a_thing else []
        yield from [slot.default, *slot.shape.listed("examples")]
        yield from (
            [0, 1] if is_an_index else [2] if slot.words[-1:] != (slot.name,) and slot.name.endswith("s") else made[:1]
        )
        yield from [*(hints.numbers[:3] if hints else []), 1, 0, 2, 3, 4, 5]

    def _text(self, slot: Slot, made: list[Any], hints: Hints | None) -> Iterator[Any]:
        stated = [each for each in [slot.default, *slot.shape.listed("examples")] if not reaches_someone(each)]
        quoted = [each for each in quoted_examples(slot.description)[:4] if not reaches_someone(each)]
        fresh = [self.fresh(slot)] if slot.is_free_text and not self._reads else []
        offers = hints.offers if hints else []
        shaped = [
            each for example in [*quoted, *offers[:3], *made[:1]] for each in self._shaped_like(slot, str(example))
        ]
        if "base64" in f"{slot.name} {slot.description}".lower():
            yield from [*self._server.blobs[::-1], base64.b64encode(self.fresh(slot).encode()).decode()]
        if slot.is_search and any(str(each) in self.files for each in self._beside.get(slot.path, {}).values()):
            yield self._made_words[0]
        if not slot.is_free_text:
            yield from [
                *(self.known(slot, 8)[:1] if self._tool.removes else []),
                *stated,
                *shaped[:1],
                *(self.known(slot, 8) if self.seems_a_reference(slot) else []),
                *made[:1],
            ]
        elif self.seems_a_reference(slot):
            yield from [
                *self.known(slot, 3 if slot.is_search else GOOD_FIT)[: 1 if hints else None],
                *shaped[:1],
                *stated,
            ]
        else:
            yield from [*([slot.default] if slot.default else []), *fresh]
        yield from ["*"] if slot.is_search and self._reads else []
        # A name that the refusal lists, and that the lab knows from elsewhere, is the surest.
        yield from [each for each in offers if each in quoted or markers_in(each)][:3]
        yield from [
            *self.known(slot)[:2],
            *shaped[:2],
            *offers[:3],
            *stated,
            *quoted[:2],
            *self.known(slot),
            *self.known(slot, 2),
        ]
        yield from [*quoted, *offers[3:8], *fresh, *self.known(slot, 1, 2)]
        if self._tool.input.properties.keys() == {slot.name}:
            yield from (each for each in quoted_examples(self._tool.description)[:3] if not reaches_someone(each))

    def _shaped_like(self, slot: Slot, example: str) -> Iterator[str]:
        return self._server.known.shaped_like(example, self._near, self._beside.get(slot.path, {}))

    def _sql(self, slot: Slot, made: list[Any]) -> Iterator[Any]:
        matches = self._server.known.matches(self._tool.name, "table_name", "", self._near)
        tables = [str(each.value) for fit, each in matches if fit >= 4 and str(each.value).isidentifier()][:3]
        fresh, said = self.fresh(slot), f"{self._tool.name} {self._tool.description} {slot.description}".upper()
        reads = [f"SELECT * FROM {table}" for table in tables]
        makes = [f"CREATE TABLE {fresh} (id INTEGER PRIMARY KEY, name TEXT)"]
        inserts = [f"INSERT INTO {table} (name) VALUES ('{fresh}')" for table in tables]
        if not self._reads and self._server.is_sealed:
            yield from [*inserts, *makes] if "INSERT" in said or "CREATE" not in said else [*makes, *inserts]
        yield from [*slot.shape.listed("examples"), *reads]

    def _place(self, slot: Slot, hints: Hints | None) -> Iterator[Any]:
        places, wanted = self._server.places, self._extensions_of(slot, hints)
        if hints and self._puts_files and not places.listed and (folder := hints.folder_of(slot)):
            places.listed.append(folder)
        offered = [each for each in hints.folders if not posixpath.splitext(each)[1]] if hints else []
        folders = list(filter(None, [*places.named, *places.listed[:1], places.workspace, *offered[:2]]))
        known = [each for each in self.known(slot) if each.endswith(tuple(wanted) or "")]
        if slot.is_folder:
            existing = [*folders[:1], *known[:2], ".", *folders]
        else:
            # A write is kept off the project's own files, which the server needs in order to start again.
            files = places.files if self._reads or places.named else []
            others = [each for each in files if each.endswith(tuple(wanted) or "")][:2]
            made = self._made(slot, wanted or [posixpath.splitext(each)[1] for each in known[:1]])
            known = [self._in_its_folder(each) for each in known]
            # An edit can be repeated only on a file that is made anew each time.
            first = known if self._reads else [each for each in known if markers_in(each)]
            existing = [*first[:2], *made, *known[:2], *others, *known, *self.known(slot, 3), *folders[:1], "."]
        usual = [posixpath.splitext(each)[1] for each in known if markers_in(each)]
        name = self.fresh(slot) + ("" if slot.is_folder else next(filter(None, [*wanted, *usual]), ".txt"))
        takes_names = slot.is_relative or any(markers_in(each) and "/" not in each for each in known[:1])
        paths = [posixpath.join(folder, name) for folder in folders]
        fresh = [] if self._reads else [name, *paths] if takes_names else [*paths[:1], name, *paths]
        makes_folders = self._tool.subject <= _FOLDER_SUBJECTS | self._prefix and self._tool.creates
        is_reference = not makes_folders and (slot.is_folder or self.seems_a_reference(slot))
        yield from _alternately(*([existing, fresh] if is_reference else [fresh, existing]))
        yield from [slot.default, *slot.shape.listed("examples"), *quoted_examples(slot.description)[:2]]

    def _in_its_folder(self, name: str) -> str:
        """A listing gives bare names, and the tool may want paths, as the last one that worked did."""
        last = self._server.working.get(self._tool.name) or {}
        takes_paths = any(str(value).startswith("/") for _, value in leaves(last))
        return posixpath.join(self._server.places.folder, name) if takes_paths else name

    def _extensions_of(self, slot: Slot, hints: Hints | None) -> list[str]:
        """What a refusal has asked for holds for the rest of the search."""
        is_the_only_file = sum(each.is_place and each.param in self._tool.required for each in self._tool.slots) == 1
        if hints and hints.extensions and (hints.blame(slot) >= 3 or is_the_only_file):
            self._extensions.setdefault(slot.path, hints.extensions)
        described = extensions_in(f"{' '.join(slot.words)} {slot.description}")
        of_the_tool = (
            extensions_in(f"{self._tool.name} {self._tool.description}")
            if is_the_only_file and not self.known(slot)
            else []
        )
        return [] if slot.is_folder else self._extensions.get(slot.path) or described or of_the_tool

    def _made(self, slot: Slot, extensions: list[str]) -> Iterator[str]:
        """A kind that the lab cannot write may be one that the server has just written under another name."""
        folder = self._server.places.folder
        for extension in (extensions[:1] or [".txt"]) if self._puts_files else []:
            name = self._markers.setdefault((*slot.path, folder), self._server.new_marker()) + extension
            path = posixpath.join(folder, name)
            is_text = extension in self._server.places.text_extensions
            if put := sample_file(path, *self._made_words, is_text=is_text) or self._copy_of_the_last_written(path):
                self.files |= {path: put, name: put}
                yield from (name, path) if slot.is_relative else (path, name)

    def _copy_of_the_last_written(self, path: str) -> FileToPut | None:
        written = (
            slot.get(call.arguments)
            for call in reversed(self._server.history.calls[-200:])
            for slot in (call.tool.slots if call.tool and call.born else [])
            if slot.is_place and not slot.is_folder and {*markers_in(str(slot.get(call.arguments)))} & {*call.born}
        )
        source = next(written, None)
        return FileToPut(path=path, copy_of=posixpath.join(self._server.places.folder, source)) if source else None

    @cached_property
    def _made_words(self) -> tuple[str, str]:
        return self._server.new_marker(), self._server.new_marker()

    @cached_property
    def _prefix(self) -> frozenset[str]:
        """The words that every tool's name has, such as the server's own."""
        return frozenset.intersection(*map(subject_of, self._server.tools))

    def _reaches_someone(self, value: Any) -> bool:
        return not self._server.is_sealed and not is_marker(value) and reaches_someone(value)


_FOLDER_SUBJECTS = frozenset({"dir", "directory", "folder", "mkdir", "init", "repo", "repository"})


def _looked_up_as(slot: Slot) -> str:
    """By what it takes, where its name tells only its role."""
    if slot.is_place and not is_place(slot.name):
        return "path"
    return f"{slot.name}_id" if slot.is_id and ID_WORDS.isdisjoint(slot.words) else slot.name


def _alternately(first: list[str], second: list[str]) -> Iterator[str]:
    return filter(None, chain.from_iterable(zip_longest(first, second)))


def _typed(slot: Slot, value: Any) -> Any:
    if slot.shape.type == "string":
        return str(value)
    number = parsed_json(value) if isinstance(value, str) else value
    return number if isinstance(number, int | float) else None
