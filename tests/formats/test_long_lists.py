import tracemalloc

import pytest
from pydantic import ValidationError

from ghostlab_formats.document import json_bytes, json_data
from ghostlab_formats.parsing.long_lists import LONG_LIST, validate_in_place
from ghostlab_wire.v1.reporting import ReviewBasis


def basis():
    execution = {"type": "tool_call", "tool": "get", "arguments": {"name": "rice"}, "expect": {"no_error": True}}
    cases = [{"id": f"c{n}", "suite": "smoke", "kind": "protocol", "execution": execution} for n in range(LONG_LIST)]
    return json_data(json_bytes({"plan": {"cases": cases}}))


def test_the_document_is_the_same_and_takes_less_memory_to_read():
    def peak_of(read):
        tracemalloc.start()
        try:
            return read(basis()), tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    ReviewBasis.model_validate(basis())
    (plain, usual), (in_place, least) = map(peak_of, [ReviewBasis.model_validate, read_in_place])
    assert in_place == plain
    assert least < 0.9 * usual


def test_an_error_names_the_items_place():
    data = basis()
    data["plan"]["cases"][7]["suite"] = "smoky"
    with pytest.raises(ValidationError) as raised:
        read_in_place(data)
    assert [error["loc"] for error in raised.value.errors()] == [("plan", "cases", 7, "suite")]


def read_in_place(data):
    return validate_in_place(ReviewBasis, data)
