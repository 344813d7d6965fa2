"""Times bubblewrap sandboxes, and weighs them: python tests/benchmarks/sandboxes.py [HOW_MANY_AT_ONCE]"""

import asyncio
import contextlib
import statistics
import sys
import time
from pathlib import Path

from ghostlab._internal.lab.embedded import embedded_services
from ghostlab_formats.security.sandbox import Program, SandboxNeed
from ghostlab_runtime.run_store import RunStore
from ghostlab_runtime.work import Work
from ghostlab_sandbox import lease, lease_all


async def median_ms(action, times):
    durations = []
    for _ in range(times):
        started = time.perf_counter()
        await action()
        durations.append(time.perf_counter() - started)
    return statistics.median(durations) * 1000


def megabytes_below(pid):
    """The proportional set size of a process's descendants."""
    total = 0
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in children.read_text().split():
            with contextlib.suppress(OSError):
                total += int(Path(f"/proc/{child}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) / 1024
            total += megabytes_below(child)
    return total


async def main(at_once):
    async with embedded_services() as services:
        work = Work(bus=services.bus, settings=services.settings, run_store=RunStore(services.bus, "benchmark"))

        async def whole_life():
            async with lease(work, SandboxNeed()) as sandbox:
                await sandbox.run(Program(argv=["true"]))

        print(f"lease, run `true`, release: {await median_ms(whole_life, 20):.0f} ms")
        async with lease(work, SandboxNeed()) as sandbox:
            cat = await sandbox.spawn(Program(argv=["cat"]))
            echo = await median_ms(lambda: asyncio.gather(cat.write(b"line\n"), cat.readline()), 500)
            print(f"a line there and back: {echo:.1f} ms")
        started = time.perf_counter()
        async with lease_all(work, [SandboxNeed()] * at_once):
            seconds, megabytes = time.perf_counter() - started, megabytes_below("self")
        print(f"{at_once} at once: {seconds:.1f} s, {megabytes / at_once:.1f} MB each")


asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 40))
