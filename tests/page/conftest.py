import pytest

from support.browser import CHROMIUM, chromium
from support.page import LISTENER


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("chromium is not installed")
    with chromium() as browser:
        yield browser


@pytest.fixture
def tab(browser):
    """Fails its test on an uncaught error, or on anything that the page's policy blocks."""
    with browser.new_context() as context:
        tab, faults = context.new_page(), []
        tab.add_init_script(LISTENER)
        tab.on("pageerror", lambda error: faults.append(error.stack))
        tab.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        yield tab
    assert not faults


@pytest.fixture
def page(tab, server):
    tab.goto(str(server.client.base_url))
    return tab
