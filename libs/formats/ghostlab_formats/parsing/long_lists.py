"""Reading a large document without holding it twice, as data and as documents."""

from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, get_args, get_origin

from pydantic import ValidationError

from ghostlab_formats.document import Document, JsonObject

LONG_LIST = 2000

DocumentT = TypeVar("DocumentT", bound=Document)


def validate_in_place(model: type[DocumentT], data: JsonObject) -> DocumentT:
    """As `model_validate`, for data that the caller gives up: each item of a long list gives way to its document."""
    _read_long_lists(model, data)
    return model.model_validate(data)


def _read_long_lists(model: type[Document], data: JsonObject) -> None:
    for name, inner in _documents_in(model):
        part = data.get(name)
        if isinstance(part, dict):
            _read_long_lists(inner, part)
        elif isinstance(part, list) and len(part) >= LONG_LIST:
            with suppress(ValidationError):  # The whole says it again, with the item's place.
                for index, item in enumerate(part):
                    part[index] = inner.model_validate(item)


@cache
def _documents_in(model: type[Document]) -> list[tuple[str, type[Document]]]:
    """The fields that hold a document, or a list of them."""
    types: dict[str, Any] = {name: field.annotation for name, field in model.model_fields.items()}
    return [
        (name, inner)
        for name, given in types.items()
        if get_origin(given) is not dict
        for inner in get_args(given) or [given]
        if isinstance(inner, type) and issubclass(inner, Document)
    ]
