from ghostlab_planner.benchmark import run_benchmark
from ghostlab_runtime.work import Work
from ghostlab_wire.messages import Conclusion
from ghostlab_wire.v1.planner import RunBenchmarkRequest, RunBenchmarkResponse


async def handle(work: Work, request: RunBenchmarkRequest) -> RunBenchmarkResponse:
    return await run_benchmark(work, request)


def conclude(response: RunBenchmarkResponse) -> Conclusion:
    return Conclusion("incomplete" if response.unfinished else "completed", passed=not response.unfinished)
