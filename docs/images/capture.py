"""Make the README's pictures from the demo: `python -m docs.images.capture`. Needs Chromium."""

import asyncio
import tempfile
from pathlib import Path

from pentad.evaluation.demo import evaluate_demo
from pentad.workspace import open_workspace
from tests.support.browser import Tab, launched, listening

WIDTH = 1200
# Each picture's page, and the part of it below which the picture ends.
PICTURES = {
    "board": ("/batches/demo", "#figures > p:last-of-type"),
    "claims": ("/runs/demo/compass/1", "#timeline"),
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        workspace = open_workspace(db=f"{folder}/pentad.db", verifier="local")
        asyncio.run(evaluate_demo(workspace))
        with listening(workspace) as api, launched() as browser:
            tab = Tab(browser, api, viewport={"width": WIDTH, "height": 1400}).sign_in()
            for name, (path, last) in PICTURES.items():
                tab.goto(path)
                box = tab.locator(last).bounding_box()
                area = {"x": 0, "y": 0, "width": WIDTH, "height": box["y"] + box["height"] + 12}
                tab.screenshot(path=Path(__file__).with_name(f"{name}.png"), clip=area)
