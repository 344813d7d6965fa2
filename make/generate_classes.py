"""Writes a typed class for each message of the operations, by the rules in options.proto. `make protos` runs it."""

import ast
import importlib
import json
import re
import sys
from pathlib import Path

from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor, FileDescriptor

from ghostlab_wire.v1 import options_pb2 as options

FORMATS = Path("libs/formats")
WITHOUT_CLASSES = ("documents", "events", "gateway", "options", "sandbox", "work")
SCALARS = {
    FieldDescriptor.TYPE_STRING: str,
    FieldDescriptor.TYPE_BOOL: bool,
    FieldDescriptor.TYPE_INT64: int,
    FieldDescriptor.TYPE_DOUBLE: float,
}
LIMITS = {options.at_least: ("ge", "min_length"), options.at_most: ("le", "max_length"), options.above: ("gt", "")}
HEAD = '''\
"""Generated from protos/{proto}, which explains each field. Do not edit."""

from typing import Literal

from pydantic import Field

import ghostlab_wire.v1.{stem}_pb2
from ghostlab_wire.messages import Message, Request, Response
'''


def classes_of_formats() -> dict[str, list[str]]:
    """The modules that define each name."""
    modules: dict[str, list[str]] = {}
    for path in FORMATS.rglob("*.py"):
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.ClassDef):
                modules.setdefault(node.name, []).append(".".join(path.relative_to(FORMATS).with_suffix("").parts))
    return modules


class Module:
    def __init__(self, file: FileDescriptor, formats: dict[str, list[str]]) -> None:
        self._file = file
        self._formats = formats
        self._imports: set[str] = set()
        self._definitions: dict[str, str] = {}
        methods = [method for service in file.services_by_name.values() for method in service.methods]
        self._methods = {method.input_type: method for method in methods}
        self._responses = {method.output_type for method in methods}

    def text(self) -> str:
        for each in (*self._file.enum_types_by_name.values(), *self._file.message_types_by_name.values()):
            if not each.name.endswith(("Entry", "List")):
                self._name_of(each)
        head = HEAD.format(proto=self._file.name, stem=Path(self._file.name).stem)
        return "\n\n\n".join([head + "\n".join(sorted(self._imports)), *self._definitions.values()]) + "\n"

    def _name_of(self, kind: Descriptor | EnumDescriptor) -> str:
        """Defines or imports it, after all that it needs."""
        if isinstance(kind, Descriptor):
            if kind.name == "ObjectJson":
                return self._imported("ghostlab_formats.document", "JsonObject")
            if kind.name.endswith("List"):
                return self._type_of(kind.fields[0])
            if kind.name.endswith("Json") or kind.GetOptions().Extensions[options.in_files]:
                name = kind.name.removesuffix("Json")
                if len(modules := self._formats.get(name, [])) != 1:
                    sys.exit(f"{kind.name} needs exactly one class {name} in ghostlab_formats, which has {modules}.")
                return self._imported(modules[0], name)
        if kind.file is not self._file:
            return self._imported(f"ghostlab_wire.v1.{Path(kind.file.name).stem}", kind.name)
        if kind.name not in self._definitions:
            self._definitions[kind.name] = self._class(kind) if isinstance(kind, Descriptor) else _literal(kind)
        return kind.name

    def _imported(self, module: str, name: str) -> str:
        self._imports.add(f"from {module} import {name}")
        return name

    def _class(self, message: Descriptor) -> str:
        base = "Response" if message in self._responses else "Message"
        lines = [f"{field.name}: {self._type_of(field)}{self._default_of(field)}" for field in message.fields]
        if method := self._methods.get(message):
            response, service = self._name_of(method.output_type), Path(self._file.name).stem
            operation = re.sub(r"(?<!^)(?=[A-Z])", "_", method.name).lower()
            base = f"Request[{response}]"
            lines[:0] = [f"operation = '{service}.{operation}'", f"response_type = {response}"]
        return "\n    ".join([f"class {message.name}({base}):", *(lines or ["pass"])])

    def _type_of(self, field: FieldDescriptor) -> str:
        if _is_mapping(field):
            return f"dict[{', '.join(map(self._type_of, field.message_type.fields))}]"
        kind = field.message_type or field.enum_type
        name = self._name_of(kind) if kind else SCALARS[field.type].__name__
        return f"list[{name}]" if field.is_repeated else f"{name} | None" if _may_be_none(field) else name

    def _default_of(self, field: FieldDescriptor) -> str:
        given = field.GetOptions()
        has_length = field.is_repeated or field.type == field.TYPE_STRING
        limits = [
            f"{keywords[has_length]}={given.Extensions[limit]}"
            for limit, keywords in LIMITS.items()
            if given.HasExtension(limit)
        ]
        if (if_unset := given.Extensions[options.if_unset]) == "{}":
            default = f"default_factory={self._type_of(field).replace('JsonObject', 'dict')}"
        elif if_unset:
            default = f"default={SCALARS.get(field.type, lambda value: value)(json.loads(if_unset))!r}"
        elif _may_be_none(field):
            default = "default=None"
        elif limits or not (field.is_repeated or field.type in SCALARS):
            default = ""
        elif field.is_repeated:
            default = f"default_factory={'dict' if _is_mapping(field) else 'list'}"
        else:
            default = f"default={SCALARS[field.type]()!r}"
        if not limits and not default.startswith("default_factory"):
            return default.replace("default=", " = ")
        return f" = Field({', '.join(filter(None, [default, *limits]))})"


def _literal(enum: EnumDescriptor) -> str:
    prefix = enum.values[0].name.removesuffix("UNSPECIFIED")
    return f"{enum.name} = Literal{[value.name.removeprefix(prefix).lower() for value in enum.values[1:]]}"


def _is_mapping(field: FieldDescriptor) -> bool:
    return bool(field.message_type and field.message_type.name.endswith("Entry"))


def _may_be_none(field: FieldDescriptor) -> bool:
    return bool(field.containing_oneof) and not field.GetOptions().HasExtension(options.if_unset)


def main(folder: Path) -> None:
    formats = classes_of_formats()
    for proto in Path("protos").rglob("*.proto"):
        if proto.stem not in WITHOUT_CLASSES:
            file = importlib.import_module(f"ghostlab_wire.v1.{proto.stem}_pb2").DESCRIPTOR
            (folder / f"{proto.stem}.py").write_text(Module(file, formats).text(), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
