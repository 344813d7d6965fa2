"""Replays that disagree with each other on whether a call succeeds."""

from ghostlab_discovery.sequences.carrying import as_exchange
from ghostlab_discovery.sequences.replaying import _compare
from ghostlab_formats.jobs.steps import RecordedCall

ANSWERED = RecordedCall(tool="count", arguments={}, result={"content": [{"type": "text", "text": '{"parcels": 3}'}]})
REFUSED = RecordedCall(tool="count", arguments={}, error={"code": -32603, "message": "locked"})


async def test_a_call_that_fails_in_one_replay_is_never_called_the_same(work):
    answer, refusal = as_exchange(ANSWERED), as_exchange(REFUSED)
    assert "now it fails" in _compare(work, ANSWERED, refusal, answer).changes[0]
    assert "failed in the other" in _compare(work, ANSWERED, answer, refusal).not_compared
