"""The system's Chromium, driven by Playwright."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from wordspan.audio.sample import PATH

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
FLAGS = [
    "--use-fake-device-for-media-stream",
    f"--use-file-for-fake-audio-capture={PATH}%noloop",  # The microphone says the built-in clip.
]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        try:
            yield browser
        finally:
            browser.close()
