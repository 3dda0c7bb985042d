"""How long a report takes to open in Chromium, from the request to its first frame after loading.

    python -m benchmarks.page RUN/report.html

The target is for the authors' logs. Each opening is in a fresh context of a running browser.
"""

import argparse
import os
import statistics
import sys
import time
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

from tests.support.browser import QUIET, chromium

TARGET_S = 2
_PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def cpu_s() -> float:
    """Of the browser's processes and their driver."""
    return sum(sum(each.cpu_times()[:4]) for each in psutil.Process().children(recursive=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("--times", type=int, default=5)
    asked = parser.parse_args()
    walls, cpus = [], []
    with sync_playwright() as playwright:
        found = chromium() or sys.exit("Chromium is not on the PATH.")
        browser = playwright.chromium.launch(executable_path=found, args=QUIET)
        for _ in range(asked.times):
            page = browser.new_page(offline=True, viewport={"width": 1280, "height": 800})
            page.evaluate(_PAINTED)
            before, started = cpu_s(), time.perf_counter()
            page.goto(asked.page.resolve().as_uri(), timeout=120_000)
            page.evaluate(_PAINTED)
            walls.append(time.perf_counter() - started)
            cpus.append(cpu_s() - before)
            page.close()
    wall, cpu = map(statistics.median, (walls, cpus))
    print(f"{asked.page.stat().st_size / 1e6:.1f} MB open in {wall:.2f} s (target: {TARGET_S} s).")
    print(f"Median of {asked.times}; slowest {max(walls):.2f} s; {cpu:.2f} s of CPU.")
    print(f"Load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.")


if __name__ == "__main__":
    main()
