"""`opusgen report`, in Chromium."""

import json
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.support.cli import output, write

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

HOSTILE = "</script><script>document.title='taken'</script><img src=x onerror=alert(1)><!-- \" ' &amp;"


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    tables = {
        "format": 1,
        "features": {"odd": {"about": HOSTILE, "silent": True}},
        "archs": {"gfx960": {"extends": "gfx950", "family": HOSTILE, "add": ["odd"]}},
        "layouts": {"mfma_f64": {"doubt": HOSTILE}},
    }
    output("report --out", folder / "r.html", "--specs", write(folder / "t.yaml", json.dumps(tables)))
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        events = []
        page.on("pageerror", lambda error: events.append(error))
        page.on("console", lambda message: events.append(message))
        page.on("request", lambda request: request.is_navigation_request() or events.append(request))
        yield page, (folder / "r.html").as_uri(), events


@pytest.fixture
def page(opened):
    page, address, events = opened
    page.goto(address)
    yield page
    assert events == []  # no error, and nothing else was loaded


def choose(page, builtin, operand):
    page.get_by_role("button", name=builtin, exact=True).click()
    page.select_option("#operand", label=operand)


def cell(page, grid, row, column):
    return page.locator(f"#{grid} tr").nth(row + 1).locator("td").nth(column)


def test_filters_narrow_the_instructions(page):
    page.select_option("#arch", "gfx942")
    assert page.inner_text("#count").startswith("46 of")
    page.select_option("#kind", "sparse")
    page.select_option("#dtype", "bf16")
    page.fill("#text", "V_SMFMAC 32x32")
    assert page.locator("#instructions button").all_inner_texts() == ["smfmac_f32_32x32x16_bf16"]


def test_any_two_archs_can_be_compared(page):
    assert "fnuz e4m3 (bias 8, max 240, no -0) -> OCP" in page.inner_text("#differences > .silent:first-child")
    page.click("#swap")
    assert "bytes 163840 -> 65536" in page.inner_text("#differences")
    page.select_option("#old", "gfx1100")
    page.select_option("#new", "gfx1102")
    assert page.inner_text("#differences") == "No difference."


def test_pointing_links_element_and_lane_both_ways(page):
    """By the CDNA3 guide, D[i][j] of a 32x32 result is in lane 32 * (i / 4 % 2) + j, register 4 * (i / 8) + i % 4."""
    choose(page, "mfma_f32_32x32x8f16", "D (fp32)")
    cell(page, "elements", 13, 7).hover()
    assert page.inner_text("#readout") == "D[13][7] is in lane 39, v5"
    assert cell(page, "registers", 5, 39).get_attribute("class") == "same-element"
    assert page.locator("#elements .same-lane").all_inner_texts() == ["39"] * 15
    cell(page, "registers", 14, 2).hover()
    assert cell(page, "elements", 26, 2).get_attribute("class") == "same-element"
    assert page.locator(".same-element").count() == 2


def test_an_element_with_copies_marks_each(page):
    choose(page, "wmma_f32_16x16x16_f16_w32", "A (fp16)")
    cell(page, "elements", 3, 5).hover()
    assert page.inner_text("#readout") == "A[3][5] is in lane 3 and 19, v2.[31:16]"


def test_a_tables_text_stays_text(page):
    page.select_option("#new", "gfx960")
    choose(page, "mfma_f64_16x16x4f64", "A (fp64)")
    for place in ("#archs", "#differences", "#note", "#features"):
        assert HOSTILE in page.inner_text(place)
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


def test_the_page_fits_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.set_viewport_size({"width": 1280, "height": 720})
