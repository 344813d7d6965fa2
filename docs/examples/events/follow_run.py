"""Prints a run's failures as they happen, fetches its files, and exits with its verdict."""

import asyncio
import sys

from ghostlab import Client, Event


def show_failure(event: Event) -> None:
    if event.case and event.outcome and event.outcome.status not in ("pass", "skip"):
        print(f"{event.case.case}: {event.outcome.status}, owned by {event.outcome.owner}")


async def main(run_id: str) -> int:
    async with Client() as lab:
        end = await lab.watch(run_id, folder=run_id, on_event=show_failure)
    print(end.verdict)
    return 0 if end.passed else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main(sys.argv[1])))
