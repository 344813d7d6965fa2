from ghostlab_formats.reports.outcome import CaseRef
from ghostlab_runtime import tracing


async def test_only_the_traces_asked_for_are_read_whether_emitted_or_still_held(work):
    traces = {}
    with tracing.scope(spans=work.spans):
        for name in "abcd":
            async with work.case(CaseRef(case=name)):
                traces[name] = tracing.trace_id()
            if name == "b":
                await work.run_store.emit_spans(work.spans)
    spans = await work.recorded_spans({traces["a"], traces["d"]})
    assert sorted(span.name for span in spans) == ["case a", "case d"]
