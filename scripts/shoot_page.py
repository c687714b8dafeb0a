"""Photograph the page with the built-in clip, as docs/page.png. Needs `chromium` on the PATH."""

import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support.browser import chromium  # noqa: E402
from support.servers import running_server  # noqa: E402


def main() -> None:
    with running_server() as server, chromium() as browser:
        page = browser.new_page(viewport={"width": 1200, "height": 660})
        page.goto(str(server.client.base_url))
        page.get_by_role("button", name="try a sample").click()
        page.get_by_role("button", name="place", exact=True).click(timeout=120_000)
        page.wait_for_timeout(1500)  # Until the word has been played.
        page.screenshot(path=ROOT / "docs" / "page.png")


if __name__ == "__main__":
    main()
