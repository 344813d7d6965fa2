import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ghostlab_formats.document import json_bytes
from ghostlab_formats.reports.outcome import Outcome
from ghostlab_formats.security.secrets import SHORTEST_SECRET, SecretMarkers
from ghostlab_wire.codec import decode, encode

HALF_A_PAIR = "\ud83d"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(secret=st.text(min_size=SHORTEST_SECRET), neighbour=st.sampled_from(["", "é\n", HALF_A_PAIR]))
@example(secret='"\\\n\x7fé😀', neighbour="")
def test_a_secret_is_sealed_however_json_spells_it(secret, neighbour):
    seal, data = SecretMarkers({"KEY": secret}, "abc"), {"a": [secret], "b": neighbour}
    payload = encode(data, seal)
    assert json.loads(payload)["a"] == ["[[sealed:abc:KEY:0]]"]
    assert decode(payload, seal) == data


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("text", ["naïve 😀\u2028", f"\\{HALF_A_PAIR} cut"])
def test_a_document_is_written_as_utf8_that_reads_back_whole(text, indent):
    outcome = Outcome(status="pass", detail=text, duration_ms=1e-7)
    assert json.loads(json_bytes([outcome], indent).decode()) == [outcome.to_data()]
