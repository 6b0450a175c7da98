"""The size of a stored run's report, and the seconds to write it and to open it in Chromium.

python benchmarks/report.py RUN [--copies 50]
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from automl_bench import open_run

FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--no-first-run"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--copies", type=int, default=1, help="repeat its data sets, as in a larger suite")
    args = parser.parse_args()
    run = open_run(args.run)
    run.results *= args.copies
    run.results[0].scorer()  # a search has loaded the plugins before it reports

    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        start = time.perf_counter()
        path = run.report(Path(folder) / "report.html")
        print(f"written in {time.perf_counter() - start:.2f} s, {path.stat().st_size / 1e6:.1f} MB")
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS).new_page()
        page.evaluate("0")  # the browser itself is up
        start = time.perf_counter()
        page.goto(path.as_uri())
        page.locator(".plot").first.scroll_into_view_if_needed()
        page.locator(".plot .main-svg").first.wait_for()
        print(f"first chart drawn after {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    main()
