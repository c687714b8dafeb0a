"""Photograph the page with the built-in clips, as docs/page.png. Needs `chromium` on the PATH."""

import sys
from pathlib import Path

import numpy as np

from wordspan.audio.sample import OTHER_VOICE, read_sample

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support.browser import chromium  # noqa: E402
from support.embedder import embedder_folder  # noqa: E402
from support.media import sndfile  # noqa: E402
from support.page import upload  # noqa: E402
from support.servers import running_server  # noqa: E402

FIRST_SENTENCE_SAMPLES = 41_600


def main() -> None:
    hers, his = (
        np.split(clip, [FIRST_SENTENCE_SAMPLES])
        for clip in (read_sample(), read_sample(OTHER_VOICE))
    )
    with running_server("--speaker-model", embedder_folder()) as server, chromium() as browser:
        page = browser.new_page(viewport={"width": 1200, "height": 740})
        page.goto(str(server.client.base_url))
        page.get_by_label("Speakers").select_option("auto")
        upload(page, sndfile(np.concatenate([*hers, *his[::-1]])), "two voices.wav")
        page.get_by_role("button", name="place", exact=True).first.click()
        page.wait_for_timeout(1500)  # Until the word has been played.
        page.keyboard.press("e")
        page.screenshot(path=ROOT / "docs" / "page.png")


if __name__ == "__main__":
    main()
