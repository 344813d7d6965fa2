"""The gateway's gRPC API, by its published names. The SDK registers it, and keeps its generated modules private."""

from typing import Any

import grpc
import openshell  # noqa: F401
from google.protobuf import descriptor_pool
from google.protobuf.message_factory import GetMessageClass

_POOL = descriptor_pool.Default()
_SERVICE = _POOL.FindServiceByName("openshell.v1.OpenShell")


def message(name: str, /, **fields: Any) -> Any:
    """`name` is what follows `openshell.`, such as `v1.SandboxSpec`."""
    return GetMessageClass(_POOL.FindMessageTypeByName(f"openshell.{name}"))(**fields)


def enum_value(enum: str, name: str) -> int:
    return int(_POOL.FindEnumTypeByName(f"openshell.{enum}").values_by_name[name].number)


def method(channel: grpc.Channel, name: str) -> Any:
    """Those that the lab calls stream in both directions or in neither."""
    described = _SERVICE.methods_by_name[name]
    bind: Any = channel.stream_stream if described.client_streaming else channel.unary_unary
    return bind(
        f"/{_SERVICE.full_name}/{name}",
        GetMessageClass(described.input_type).SerializeToString,
        GetMessageClass(described.output_type).FromString,
    )
