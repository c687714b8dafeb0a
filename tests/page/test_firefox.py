import shutil
import sys

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

from support.servers import wait_for
from wordspan.audio.sample import TEXT

FIREFOX, DRIVER = (
    shutil.which(name, path=f"{sys.prefix}/validators/{folder}")
    for name, folder in (("firefox", "bin/FirefoxApp"), ("geckodriver", "bin"))
)
DROP = """
fetch("page/sample.wav").then((reply) => reply.blob()).then((clip) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([clip], "a.wav"));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
});
"""


@pytest.mark.slow
@pytest.mark.skipif(not (FIREFOX and DRIVER), reason="Firefox and geckodriver are not installed")
def test_from_a_drop_through_a_correction_and_a_reload_to_a_download(server, tmp_path):
    options = webdriver.FirefoxOptions()
    options.binary_location = FIREFOX
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path))
    with webdriver.Firefox(options, webdriver.FirefoxService(DRIVER)) as firefox:

        def find(selector):
            return firefox.find_element(By.CSS_SELECTOR, selector)

        def saved(button, name):
            find(f"#downloads [value={button}]").click()
            return wait_for(
                lambda: (tmp_path / name).exists() and (tmp_path / name).read_text(), 60
            )

        firefox.implicitly_wait(60)
        firefox.get(str(server.client.base_url))
        firefox.execute_script(DROP)
        find(".word").send_keys("e")
        find("#transcript textarea").send_keys("Each\n")
        assert "Each word has" in saved("srt", "a.srt")
        firefox.refresh()
        find("#play:enabled")
        assert saved("text", "a.txt") == TEXT.replace("Every", "Each") + "\n"
