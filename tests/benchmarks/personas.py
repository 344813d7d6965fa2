"""How `ghostlab aggregate` grows, and how often it claims a false gap: python tests/benchmarks/personas.py"""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean

from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.trials import cooks, gaps_among, write_cooks

SIZES = [(100, 6), (2500, 6), (10_000, 6), (300, 1290)]
SEEDS = 200


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def childrens_cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(trials, dimensions, browser):
    with tempfile.TemporaryDirectory() as root:
        job, before = write_cooks(Path(root), trials, dimensions=dimensions), childrens_cpu()
        command = [sys.executable, "-m", "ghostlab_cli", "aggregate", job]
        wall = seconds(lambda: subprocess.run(command, check=True, capture_output=True))
        cpu, report, page = childrens_cpu() - before, job / "aggregation.html", browser.new_page()
        opening = seconds(lambda: (page.goto(f"{report.as_uri()}#personas"), page.wait_for_selector("#explored table")))
        table = seconds(lambda: page.select_option("#dimension", index=dimensions - 1))
        print(
            f"{trials:,} trials, {dimensions:,} dimensions: {wall:.1f} s, {cpu:.1f} s of CPU. "
            f"Page of {report.stat().st_size / 1e6:.1f} MB: opens in {opening:.2f} s, a table in {table:.2f} s"
        )
        page.close()


with sync_playwright() as playwright:
    chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    for size in SIZES:
        measure(*size, chromium)

for effect in (1.5, 0):
    found = [gaps_among(cooks(60, seed, effect=effect)) for seed in range(SEEDS)]
    real = [[gap for gap in gaps if effect and gap["dimension"] == "skill"] for gaps in found]
    false = mean((len(gaps) - len(true)) / max(len(gaps), 1) for gaps, true in zip(found, real, strict=True))
    print(f"60 personas, effect {effect}, {SEEDS} seeds: found in {mean(map(bool, real)):.1%}, false gaps {false:.1%}")
