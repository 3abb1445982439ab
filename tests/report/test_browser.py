"""The page in headless Chromium, with no network."""

import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright
from report_tables import FAILED, MEASURED, PREDICTED, write_results
from tilewright.report.page import write_report

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
LONG = replace(MEASURED, kernel="a_long_name_" * 6, message="<script>alert(1)</script>" + "x" * 99)
# Whatever reaches past the window's edge, and is not in a box that scrolls.
STICKING_OUT = """[...document.querySelectorAll("main *")]
    .filter(each => !each.closest(".scroll, .listing"))
    .filter(each => each.getBoundingClientRect().left < 0
        || each.getBoundingClientRect().right > innerWidth)
    .map(each => each.outerHTML.slice(0, 80))"""

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")


@pytest.fixture(scope="module", params=[1280, 360])
def page(request, tmp_path_factory):
    results = write_results(tmp_path_factory.mktemp("results"), [MEASURED, PREDICTED, FAILED, LONG])
    write_report(results)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(viewport={"width": request.param, "height": 800}, offline=True)
        page.events = []
        page.on("request", lambda request: page.events.append(request.url))
        page.on("console", lambda message: page.events.append(message.text))
        page.goto((results / "report.html").as_uri())
        yield page
        browser.close()


def test_it_asks_for_no_other_file_and_its_figure_loads(page):
    assert page.events == [page.url.partition("#")[0]]
    assert page.evaluate("document.images[0].naturalWidth") > 0


def test_the_answer_is_on_the_first_screen_and_links_to_its_kernel(page):
    page.evaluate("scrollTo(0, 0)")
    assert page.get_by_text("9.60 ms").first.bounding_box()["y"] < 400
    page.get_by_role("link", name="broken").click()
    assert 0 < page.get_by_text(FAILED.message).bounding_box()["y"] < 800


def test_nothing_sticks_out_even_with_every_part_opened(page):
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate(STICKING_OUT) == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_prediction_differs_in_shape_and_has_no_point_on_the_roofline(page):
    borders = "all => all.map(each => getComputedStyle(each).borderTopStyle)"
    assert page.locator(".finding").evaluate_all(borders)[:2] == ["solid", "dashed"]
    assert page.locator("#result-1 .roofline circle").count() == 2
    assert page.locator("#result-2 .roofline").is_visible()
    assert page.locator("#result-2 .roofline circle").count() == 0
