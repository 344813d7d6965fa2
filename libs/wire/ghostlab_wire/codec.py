"""Any typed message to and from protobuf, by its descriptor, with the run's secrets sealed in every string."""

import json
import re
from collections.abc import Iterable
from typing import Any

from google.protobuf import any_pb2, descriptor_pool, message_factory
from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor
from google.protobuf.message import Message as Protobuf

from ghostlab_formats.blob import Blob, Files
from ghostlab_formats.document import JsonObject, json_bytes, utf8
from ghostlab_formats.errors import UsageError
from ghostlab_formats.security.secrets import SEAL_OPENING, SecretMarkers
from ghostlab_wire.messages import Message
from ghostlab_wire.v1 import events_pb2

NO_SECRETS = SecretMarkers({}, "")

# A protobuf string refuses half of a surrogate pair, which a server's text or a file's name may hold.
_UNFIT = re.compile("[\ud800-\udfff\uffff]")
_ESCAPED = re.compile("\uffff([0-9a-f]{4})")


def pack(message: Message, seal: SecretMarkers = NO_SECRETS) -> any_pb2.Any:
    protobuf = protobuf_type(type(message).__name__)
    packed = any_pb2.Any()
    packed.Pack(protobuf(**_write_fields(protobuf.DESCRIPTOR, vars(message), seal)))
    return packed


def unpack(packed: any_pb2.Any, seal: SecretMarkers = NO_SECRETS) -> JsonObject:
    """The data for its typed class."""
    return read_fields(protobuf_type(packed.TypeName()).FromString(packed.value), seal)


def protobuf_type(name: str) -> Any:
    full_name = f"ghostlab_wire.v1.{name.removeprefix('ghostlab_wire.v1.')}"
    return message_factory.GetMessageClass(descriptor_pool.Default().FindMessageTypeByName(full_name))


def encode(value: Any, seal: SecretMarkers) -> bytes:
    """A document or JSON data, on one line."""
    payload = json_bytes(value)
    return json_bytes(seal.seal_data(json.loads(payload))) if seal.may_be_in(payload) else payload


def decode(payload: bytes, seal: SecretMarkers) -> Any:
    data = json.loads(payload)
    return seal.unseal_data(data) if SEAL_OPENING in payload else data


def files_to_wire(files: Files, seal: SecretMarkers) -> list[events_pb2.File]:
    return [
        events_pb2.File(path=seal.seal(path), text=utf8(seal.seal(content)))
        if isinstance(content, str)
        else events_pb2.File(path=seal.seal(path), blob=events_pb2.Blob(**vars(content)))
        for path, content in files.items()
    ]


def files_from_wire(files: Iterable[events_pb2.File], seal: SecretMarkers = NO_SECRETS) -> Files:
    return {
        seal.unseal_data(file.path): (
            Blob(**read_fields(file.blob)) if file.HasField("blob") else seal.unseal_data(file.text.decode())
        )
        for file in files
    }


def enum_name(enum: EnumDescriptor, word: str) -> str:
    """`needs-work` is VERDICT_NEEDS_WORK."""
    return _prefix_of(enum) + word.upper().replace("-", "_")


def _prefix_of(enum: EnumDescriptor) -> str:
    return str(enum.values[0].name).removesuffix("UNSPECIFIED")


def _write_fields(message: Descriptor, values: JsonObject, seal: SecretMarkers) -> JsonObject:
    given = (field for field in message.fields if values[field.name] is not None)
    return {field.name: _write_field(field, values[field.name], seal) for field in given}


def _write_field(field: FieldDescriptor, value: Any, seal: SecretMarkers) -> Any:
    if not field.is_repeated:
        return _write(field, value, seal)
    if not isinstance(value, dict):
        return [_write(field, item, seal) for item in value]
    entry: Any = field.message_type
    entries = [_write_fields(entry, {"key": key, "value": item}, seal) for key, item in value.items()]
    return {each["key"]: each["value"] for each in entries} if entry.GetOptions().map_entry else entries


def _write(field: FieldDescriptor, value: Any, seal: SecretMarkers) -> Any:
    if message := field.message_type:
        if message.name.endswith("Json"):
            return {"json": encode(value, seal)}
        return _write_fields(message, {"values": value} if message.name.endswith("List") else vars(value), seal)
    if field.enum_type:
        return enum_name(field.enum_type, value)
    if isinstance(value, str):
        return _UNFIT.sub(lambda found: f"\uffff{ord(found[0]):04x}", seal.seal(value))
    if field.type == field.TYPE_INT64 and not -(2**63) <= value < 2**63:
        raise UsageError(f"The {field.name} is too large: it can have at most 18 digits.")
    return value


def read_fields(message: Protobuf, seal: SecretMarkers = NO_SECRETS) -> JsonObject:
    """What is unset is left out, for the typed class to fill in or to miss."""
    data: JsonObject = {}
    fields: Any = message.DESCRIPTOR.fields
    for field in fields:
        value = getattr(message, field.name)
        if field.is_repeated:
            data[field.name] = _read_repeated(field, value, seal)
        elif message.HasField(field.name) if field.has_presence else value or not field.enum_type:
            data[field.name] = _read(field, value, seal)
    return data


def _read_repeated(field: FieldDescriptor, values: Any, seal: SecretMarkers) -> Any:
    entry = field.message_type
    if not entry or not entry.name.endswith("Entry"):
        return [_read(field, value, seal) for value in values]
    if entry.GetOptions().map_entry:
        return {_read(entry.fields[0], key, seal): _read(entry.fields[1], values[key], seal) for key in sorted(values)}
    return {each.get("key"): each.get("value") for each in (read_fields(value, seal) for value in values)}


def _read(field: FieldDescriptor, value: Any, seal: SecretMarkers) -> Any:
    if message := field.message_type:
        if message.name.endswith("Json"):
            return decode(value.json, seal)
        data = read_fields(value, seal)
        return data["values"] if message.name.endswith("List") else data
    if enum := field.enum_type:
        known = enum.values_by_number.get(value)
        return known.name.removeprefix(_prefix_of(enum)).lower() if known else value
    if isinstance(value, str):
        return seal.unseal_data(_ESCAPED.sub(lambda found: chr(int(found[1], 16)), value))
    return value
