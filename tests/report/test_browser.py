import json
import os
import shutil

import pytest

webdriver = pytest.importorskip("selenium.webdriver")


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not chromium or not driver:
        pytest.skip("chromium and chromedriver are not on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    quiet = ("gpu", "quic", "background-networking", "component-update", "sync")
    for argument in ("--headless", "--no-first-run", *(f"--disable-{name}" for name in quiet)):
        options.add_argument(argument)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium does not start as root without it.
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as started:
        yield started


def visit(browser, path, width=1100):
    metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    browser.get("about:blank")
    browser.get_log("performance")
    browser.get(path.as_uri())


def sort_by(browser, heading):
    """Click a heading, and return its column from the top."""
    button = browser.find_element("xpath", f"//th/button[.='{heading}']")
    button.click()
    script = """const th = arguments[0].parentElement;
        return Array.from(th.closest('table').tBodies[0].rows, row => row.cells[th.cellIndex].textContent)"""
    return browser.execute_script(script, button)


def test_a_column_of_numbers_sorts_by_value_both_ways(browser, full_report):
    visit(browser, full_report)
    rising = [int(text.replace(",", "")) for text in sort_by(browser, "Products/s")]
    assert rising == sorted(rising) and rising[0] < 1000 < rising[-1]
    assert [int(text.replace(",", "")) for text in sort_by(browser, "Products/s")] == rising[::-1]


def test_names_sort_with_their_numbers_in_order(browser, full_report):
    visit(browser, full_report)
    names = sort_by(browser, "Configuration")
    assert names.index("baseline") < names.index("threads=2") < names.index("threads=16")


def test_rows_without_a_value_stay_last(browser, awkward):
    visit(browser, awkward[0])
    for _ in ("rising", "falling"):
        times = sort_by(browser, "Time")
        assert times[-1] == "" and all(times[:-1])


@pytest.mark.parametrize("width", [360, 1100])
def test_the_page_fits_and_needs_no_network_and_logs_no_error(browser, awkward, width):
    visit(browser, awkward[0], width)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width
    drawn = browser.execute_script("return [...document.images].filter(i => i.offsetWidth).map(i => i.naturalWidth)")
    assert drawn and all(width * 0.7 < natural < width * 1.2 for natural in drawn)
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    urls = {event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"}
    assert {url for url in urls if not url.startswith("data:")} == {awkward[0].as_uri()}
    assert browser.get_log("browser") == []
