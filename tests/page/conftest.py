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
        faults = []
        context.add_init_script(LISTENER)
        context.on("weberror", lambda error: faults.append(error.error.stack))
        context.on("console", lambda m: "Security Policy" in m.text and faults.append(m.text))
        yield context.new_page()
    assert not faults


@pytest.fixture
def page(tab, server):
    tab.goto(str(server.client.base_url))
    return tab
