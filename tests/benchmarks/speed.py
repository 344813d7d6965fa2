"""Runs us and our peers on the same work, and prints each ratio with its target: `make bench ARGS="ROW ..."`."""

import argparse
import os
import subprocess
import sys
from functools import cache, partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import workloads
from measuring import median_pair
from workloads import MODEL_SECONDS, OURS, PEER

MOST_MEGABYTES = 300


@cache
def ours(workload, size):
    """Measured once, for its own row and as the base of its tenfold row."""
    return workload(OURS, size)


@cache
def lab(cases):
    return workloads.lab_conversations(cases)


def by_turns(workload, times):
    return median_pair(partial(workload, PEER), partial(workload, OURS), times)


def show(name, cost):
    print(f"  {name:<28}{cost}")


def at_most(limit, figure, meaning):
    print(f"  {'holds ' if figure <= limit else 'MISSED'}  {figure:.2f} {meaning} (at most {limit})")


def at_least(limit, figure, meaning):
    print(f"  {'holds ' if figure >= limit else 'MISSED'}  {figure:.2f} {meaning} (at least {limit})")


def compare(peer, own):
    show("Ghostlab", peer)
    show("Ghostlab Platform", own)
    return own.seconds / peer.seconds


def process():
    """50 conversations of four 0.2 s turns, with process runners. Ours are the median of 3"""
    peer, conversations = workloads.process_conversations(PEER, 50), partial(workloads.process_conversations, OURS, 50)
    local, isolated = median_pair(conversations, partial(conversations, "bubblewrap"), 3)
    show("Ghostlab", peer)
    show("Ours with no sandbox", local)
    show("Ours in bubblewrap", isolated)
    at_most(1.5, isolated.seconds / local.seconds, "times as long in bubblewrap as with no sandbox")
    at_least(8, peer.seconds / isolated.seconds, "times sooner in bubblewrap than Ghostlab")


def mock():
    """1,000 one-turn mock cases, embedded, median of 3"""
    inspect = workloads.inspect_mock_cases(1000)
    peer, own = by_turns(partial(workloads.mock_cases, cases=1000), 3)
    show("Inspect AI", inspect)
    compare(peer, own)
    at_most(0.5, own.cpu_seconds / inspect.cpu_seconds, "of Inspect's CPU time")
    at_most(1.2, own.cpu_seconds / peer.cpu_seconds, "times Ghostlab's CPU time")


def protocol():
    """2,000 protocol cases on a server with 1,000 tools, median of 3"""
    share = compare(*by_turns(partial(workloads.protocol_cases, tools=1000), 3))
    at_least(3, 1 / share, "times sooner")


def check():
    """`check` on mcp-server-time against Ghostlab's five commands, median of 7"""
    costs = by_turns(workloads.check_time_server, 7)
    at_most(1, compare(*costs), "times as long")


def tools():
    """`check` on a server with state, of 50 tools and of 200"""
    small, large = workloads.check_tools(50), workloads.check_tools(200)
    show("50 tools", small)
    show("200 tools", large)
    at_most(60, small.seconds, "seconds for 50 tools")
    at_most(4.8, large.seconds / small.seconds, "times as long for four times the tools")


def wrapper():
    """`check` on a server of 26 tools that wraps a web API, which the lab plays"""
    show("26 tools", cost := workloads.check_wrapper(26))
    at_most(60, cost.seconds, "seconds")


def show_help():
    """`--help`, median of 15"""
    costs = by_turns(workloads.show_help, 15)
    at_most(2, compare(*costs), "times as long")


def nats():
    """2,000 conversations on NATS, 200 at once, with a model that takes 2 s"""
    client, processes = lab(2000)
    show("client", client)
    for name, cost in processes.items():
        show(name, f"{cost.cpu_seconds / 2000 * 1000:.1f} ms of CPU a case, {cost.megabytes:.0f} MB")
    at_most(1.15, client.seconds / (2000 / 200 * MODEL_SECONDS), "times as long as the model alone")


def replicas():
    """120 conversations on replicas of 10 slots"""
    one, two = (workloads.lab_conversations(120, replicas=count, slots=10)[0] for count in (1, 2))
    show("One replica", one)
    show("Two replicas", two)
    at_most(0.6, two.seconds / one.seconds, "of the time")


def tenfold(workload, size):
    small, large = ours(workload, size), workload(OURS, size * 10)
    show("Once", f"{small}, {small.megabytes:.0f} MB")
    show("Ten times", f"{large}, {large.megabytes:.0f} MB")
    at_most(12, large.seconds / small.seconds, "times as long")
    return large


def tenfold_protocol():
    """20,000 protocol cases, embedded"""
    at_most(MOST_MEGABYTES, tenfold(workloads.protocol_cases, 1000).megabytes, "MB in all")


def tenfold_nats():
    """20,000 conversations on NATS"""
    (small, _), (large, processes) = lab(2000), lab(20_000)
    show("Once", small)
    show("Ten times", large)
    for name, cost in processes.items():
        show(name, f"{cost.megabytes:.0f} MB")
    at_most(12, large.seconds / small.seconds, "times as long")
    largest = max(cost.megabytes for name, cost in processes.items() if name != "nats")
    at_most(MOST_MEGABYTES, largest, "MB in the largest service")


def script(name):
    subprocess.run([sys.executable, Path(__file__).with_name(name)], check=True)


ROWS = {
    "process": process,
    "mock": mock,
    "protocol": protocol,
    "check": check,
    "tools": tools,
    "wrapper": wrapper,
    "help": show_help,
    "nats": nats,
    "replicas": replicas,
    "process-x10": partial(tenfold, workloads.process_conversations, 50),
    "mock-x10": partial(tenfold, workloads.mock_cases, 1000),
    "sandboxes": partial(script, "sandboxes.py"),
    "scorers": partial(script, "scorers.py"),
    "dashboard": partial(script, "dashboard.py"),
}
LONG_ROWS = {
    "protocol-x10": tenfold_protocol,
    "nats-x10": tenfold_nats,
    "personas": partial(script, "personas.py"),
    "real-servers": partial(script, "real_servers.py"),
}


def main():
    every_row = ROWS | LONG_ROWS
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"{', '.join(ROWS)}; and only if named: {', '.join(LONG_ROWS)}")
    names = parser.parse_args().rows or ROWS
    if unknown := [name for name in names if name not in every_row]:
        parser.error(f"There is no row {unknown[0]}. The rows are: {', '.join(every_row)}.")
    sys.stdout.reconfigure(line_buffering=True)
    for name in names:
        row = every_row[name]
        title = name if isinstance(row, partial) else f"{name}: {row.__doc__}"
        print(f"\n{title} ({os.cpu_count()} cores, load {os.getloadavg()[0]:.1f})")
        row()


if __name__ == "__main__":
    main()
