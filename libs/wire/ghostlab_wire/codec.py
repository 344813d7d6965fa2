"""Any typed message to and from protobuf, by its descriptor, with markers in place of the run's secrets."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from typing import Any

from google.protobuf import any_pb2, descriptor_pool, message_factory
from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor
from google.protobuf.message import Message as Protobuf

from ghostlab_formats.blob import Blob, Files
from ghostlab_formats.document import JsonObject, json_bytes, json_data, utf8
from ghostlab_formats.errors import UsageError
from ghostlab_formats.security.secrets import MARKER_OPENING, SecretMarkers
from ghostlab_wire.messages import Message
from ghostlab_wire.v1 import events_pb2

NO_SECRETS = SecretMarkers({}, "")

_Convert = Callable[[Any, SecretMarkers], Any]

# A protobuf string refuses half of a surrogate pair, which a server's text or a file's name may hold.
_UNFIT = re.compile("[\ud800-\udfff\uffff]")
_ESCAPED = re.compile("\uffff([0-9a-f]{4})")


def pack(message: Message, secret_markers: SecretMarkers = NO_SECRETS) -> any_pb2.Any:
    protobuf = protobuf_type(type(message).__name__)
    packed = any_pb2.Any()
    packed.Pack(protobuf(**_write_fields(protobuf.DESCRIPTOR, vars(message), secret_markers)))
    return packed


def unpack(packed: any_pb2.Any, secret_markers: SecretMarkers = NO_SECRETS) -> JsonObject:
    """The data for its typed class."""
    return read_fields(protobuf_type(packed.TypeName()).FromString(packed.value), secret_markers)


@cache
def protobuf_type(name: str) -> Any:
    full_name = f"ghostlab_wire.v1.{name.removeprefix('ghostlab_wire.v1.')}"
    return message_factory.GetMessageClass(descriptor_pool.Default().FindMessageTypeByName(full_name))


def encode(value: Any, secret_markers: SecretMarkers) -> bytes:
    """A document or JSON data, on one line."""
    payload = json_bytes(value)
    return json_bytes(secret_markers.mark_data(json_data(payload))) if secret_markers.may_be_in(payload) else payload


def decode(payload: bytes, secret_markers: SecretMarkers) -> Any:
    data = json_data(payload)
    return secret_markers.unmark_data(data) if MARKER_OPENING in payload else data


def files_to_wire(files: Files, secret_markers: SecretMarkers) -> list[events_pb2.File]:
    return [
        events_pb2.File(path=secret_markers.mark(path), text=utf8(secret_markers.mark(content)))
        if isinstance(content, str)
        else events_pb2.File(path=secret_markers.mark(path), blob=events_pb2.Blob(**vars(content)))
        for path, content in files.items()
    ]


def files_from_wire(files: Iterable[events_pb2.File], secret_markers: SecretMarkers = NO_SECRETS) -> Files:
    return {
        secret_markers.unmark(file.path): (
            Blob(**read_fields(file.blob)) if file.HasField("blob") else secret_markers.unmark(file.text.decode())
        )
        for file in files
    }


def enum_name(enum: EnumDescriptor, word: str) -> str:
    """`needs-work` is VERDICT_NEEDS_WORK."""
    return _prefix_of(enum) + word.upper().replace("-", "_")


def _prefix_of(enum: EnumDescriptor) -> str:
    return str(enum.values[0].name).removesuffix("UNSPECIFIED")


def _write_fields(message: Descriptor, values: Mapping[str, Any], secret_markers: SecretMarkers) -> JsonObject:
    return {name: write(values[name], secret_markers) for name, write in _writers(message) if values[name] is not None}


@cache
def _writers(message: Descriptor) -> list[tuple[str, _Convert]]:
    """Made once for each message, since asking a descriptor takes longer than converting a value."""
    return [(field.name, _list_writer(field) if field.is_repeated else _writer(field)) for field in message.fields]


def _list_writer(field: FieldDescriptor) -> _Convert:
    entry = field.message_type
    if not entry or not entry.name.endswith("Entry"):
        return _for_each(_writer(field))
    (_, key), (_, value) = _writers(entry)
    if entry.GetOptions().map_entry:
        return lambda given, markers: {key(name, markers): value(item, markers) for name, item in given.items()}
    return lambda given, markers: [
        _write_fields(entry, {"key": name, "value": item}, markers) for name, item in given.items()
    ]


def _writer(field: FieldDescriptor) -> _Convert:
    if message := field.message_type:
        if message.name.endswith("Json"):
            return lambda value, markers: {"json": encode(value, markers)}
        if message.name.endswith("List"):
            return lambda values, markers: _write_fields(message, {"values": values}, markers)
        return lambda value, markers: _write_fields(message, vars(value), markers)
    if enum := field.enum_type:
        return lambda word, _: enum_name(enum, word)
    if field.type == field.TYPE_INT64:
        return partial(_write_integer, field.name)
    return _write_text if field.type == field.TYPE_STRING else _as_it_is


def _write_integer(name: str, value: int, _: SecretMarkers) -> int:
    if not -(2**63) <= value < 2**63:
        raise UsageError(f"The {name} is too large: it can have at most 18 digits.")
    return value


def _write_text(text: str, secret_markers: SecretMarkers) -> str:
    text = secret_markers.mark(text)
    return text if text.isascii() else _UNFIT.sub(lambda found: f"\uffff{ord(found[0]):04x}", text)


def read_fields(message: Protobuf, secret_markers: SecretMarkers = NO_SECRETS) -> JsonObject:
    """What is unset is left out, for the typed class to fill in or to miss."""
    return {
        name: read(getattr(message, name), secret_markers)
        for name, read, is_set in _readers(message.DESCRIPTOR)
        if is_set is None or is_set(message, name)
    }


@cache
def _readers(message: Descriptor) -> list[tuple[str, _Convert, Callable[[Any, str], object] | None]]:
    """Each field's name, its reader, and how to tell whether it is set if it may not be."""
    has_field = message_factory.GetMessageClass(message).HasField
    return [
        (field.name, _list_reader(field), None)
        if field.is_repeated
        else (field.name, _reader(field), has_field if field.has_presence else getattr if field.enum_type else None)
        for field in message.fields
    ]


def _list_reader(field: FieldDescriptor) -> _Convert:
    entry, read_each = field.message_type, _for_each(_reader(field))
    if not entry or not entry.name.endswith("Entry"):
        return read_each
    if entry.GetOptions().map_entry:
        key, value = map(_reader, entry.fields)
        return lambda given, markers: {key(name, markers): value(given[name], markers) for name in sorted(given)}
    return lambda entries, markers: {each.get("key"): each.get("value") for each in read_each(entries, markers)}


def _reader(field: FieldDescriptor) -> _Convert:
    if message := field.message_type:
        if message.name.endswith("Json"):
            return lambda value, markers: decode(value.json, markers)
        if message.name.endswith("List"):
            return lambda value, markers: read_fields(value, markers)["values"]
        return read_fields
    if enum := field.enum_type:
        words = {value.number: value.name.removeprefix(_prefix_of(enum)).lower() for value in enum.values}
        return lambda number, _: words.get(number, number)
    return _read_text if field.type == field.TYPE_STRING else _as_it_is


def _read_text(text: str, secret_markers: SecretMarkers) -> str:
    return secret_markers.unmark(text if text.isascii() else _ESCAPED.sub(lambda found: chr(int(found[1], 16)), text))


def _for_each(convert: _Convert) -> _Convert:
    return lambda values, markers: [convert(value, markers) for value in values]


def _as_it_is(value: Any, _: SecretMarkers) -> Any:
    return value
