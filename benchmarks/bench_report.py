"""How long the report takes to write, and each of its views to open in Chromium."""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from benchmarks.options import Options
from benchmarks.startup import OPUSGEN, print_against_baseline

_VIEWS = ("archs", "compare", "matrix", "layout?name=mfma_scale_f32_32x32x64_f8f6f4", "features")


def main(options: Options) -> None:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.html")
        print_against_baseline({"report": [*OPUSGEN, "report", "--out", str(report)]}, options.repeats)
        print(f"the page: {report.stat().st_size // 1024} KiB")
        if not (chromium := shutil.which("chromium")):
            print("chromium is not installed, so the page was not opened")
            return
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium)
            for view in _VIEWS:
                best = min(_opening_ms(browser, f"{report.as_uri()}#{view}") for _ in range(options.repeats))
                print(f"opening #{view}: {best:.0f} ms")


def _opening_ms(browser: Browser, address: str) -> float:
    """The CPU time of a new tab's main thread, until the view is drawn."""
    with browser.new_page() as page:
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})
        page.goto(address)
        page.wait_for_selector("nav [aria-current]")
        metrics = {metric["name"]: metric["value"] for metric in session.send("Performance.getMetrics")["metrics"]}
        return 1000 * float(metrics["TaskDuration"])
