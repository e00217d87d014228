"""The report of a graph of 2,000 nodes against one of 200: writing, loading, and panning it."""

import argparse
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from command import edgewise
from parse import write_chain
from playwright.sync_api import Page, sync_playwright

# The times between frames while the wheel turns.
PAN = """async () => {
  const stage = document.getElementById("stage");
  stage.focus();
  const times = [];
  for (let frame = 0; frame <= 120; frame++) {
    stage.dispatchEvent(new WheelEvent("wheel", { deltaY: frame % 40 < 20 ? -30 : 30 }));
    times.push(await new Promise(requestAnimationFrame));
  }
  return times.slice(1).map((time, index) => time - times[index]);
}"""


def frames(page: Page) -> str:
    times = page.evaluate(PAN)
    usual, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    return f"{usual:.0f} ms a frame, and {slow:.0f} for the slowest in 20"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edgewise", type=Path, required=True)
    program = parser.parse_args().edgewise
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for nodes in (200, 2000):
            model, report = write_chain(Path(name, "m.onnx"), nodes // 5, 4), Path(name, "r.html")
            written = edgewise(program, "report", model, "--target", "hailo8", "-o", report)
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            start = time.perf_counter()
            page.goto(report.as_uri())
            page.wait_for_selector("#world .box")
            loaded = time.perf_counter() - start
            print(f"{nodes} nodes: written in {written.seconds:.2f} s, loaded in {loaded:.2f} s")
            page.click("#fold")
            print(f"  unfolded: {frames(page)}")
            page.click("#zoom-fit")
            print(f"  all of it in view: {frames(page)}")


if __name__ == "__main__":
    main()
