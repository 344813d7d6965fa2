from ghostlab_formats.requests.benchmark import BenchmarkFinished, RunBenchmark
from ghostlab_planner.benchmark import run_benchmark
from ghostlab_runtime.work import Work


async def handle(work: Work, request: RunBenchmark) -> BenchmarkFinished:
    return await run_benchmark(work, request)
