"""`opusgen report`, opened from a file in Chromium, and held against the commands."""

import json
import random
import re
import shlex
import shutil
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from opusgen.model import load_model
from tests.support.cli import data, output, write

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

MODEL = load_model()
MARKUP = "</script><script>document.title='taken'</script><img src=x onerror=alert(1)><!-- \" ' &amp;"
WIDE, NARROW = {"width": 1280, "height": 720}, {"width": 360, "height": 640}


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    tables = {
        "format": 1,
        "features": {"odd": {"about": MARKUP, "silent": True}},
        "archs": {"gfx960": {"extends": "gfx950", "family": MARKUP, "add": ["odd"]}},
        "layouts": {"mfma_f64": {"doubt": MARKUP, "confirmed": "disputed"}},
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
    if page.url.partition("#")[0] != address:
        page.goto(address)
        wait_for_script(page)
    page.set_viewport_size(WIDE)
    page.mouse.move(0, 0)
    events.clear()
    yield page
    assert events == []  # no error, and nothing else was loaded


def wait_for_script(page):
    page.wait_for_selector("nav [aria-current]")


def visit(page, view, **state):
    """As following a link does."""
    script = """address => new Promise(done => {
        history.replaceState(null, "", "#none");
        addEventListener("hashchange", () => done(), {once: true});
        location.hash = address;
    })"""
    page.evaluate(script, f"{view}?{urlencode(state)}" if state else view)


def control(page, name):
    return page.locator(f"section:not([hidden]) [name={name}]")


def texts(page, selector):
    return page.eval_on_selector_all(selector, "found => found.map(one => one.textContent)")


def cell(page, grid, row, column):
    return page.locator(f"#{grid}-{row}-{column}")


def grid(page, name):
    return page.eval_on_selector(f"#{name}", "t => [...t.rows].map(row => [...row.cells].map(one => one.textContent))")


def is_on_screen(locator):
    """Whether its middle is in the window, with nothing over it."""
    return locator.evaluate("""one => {
        const box = one.getBoundingClientRect();
        return one.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
    }""")


def check_against_show(page, name, arch, operand, dtypes=None, chosen_set=0):
    """Every cell of both grids, and a query at random with the command that the page offers for it."""
    line = f"show {name} --arch {arch} --opsel {chosen_set}" + (f" --dtype {','.join(dtypes)}" if dtypes else "")
    shown = data(f"{line} --operand {operand}")["operands"][operand]
    hits = {}
    for register in range(shown["regs"]):
        found = data(f"{line} --operand {operand} --register {register}")["hits"]
        hits |= {(hit["lane"], hit["slot"]): hit for hit in found}
    asked = random.Random(line + operand).choice(list(hits.values()))
    query = re.sub(r"\d+\.\.", "", asked["element"])  # the last k of a run
    state = {"name": name, "arch": arch, "set": chosen_set, **dict(zip("ab", dtypes or (), strict=False))}
    visit(page, "layout", **state, at=query)

    header, *lanes = grid(page, "registers")
    held = {
        (lane, slot): (f"{operand}[{text.replace(',', '][')}]", header[slot + 1])
        for lane, row in enumerate(lanes)
        for slot, text in enumerate(row[1:])
        if text and not text.startswith("set")
    }
    assert held == {place: (hit["element"], hit["location"]) for place, hit in hits.items()}, line

    (_, *columns), *rows = grid(page, "elements")
    drawn = {(row[0], column): int(lane) for row in rows for column, lane in zip(columns, row[1:], strict=True)}
    in_block = (hit for _, hit in sorted(hits.items(), reverse=True) if hit["block"] == asked["block"])
    assert drawn == {tuple(re.findall(r"[\d.]+", hit["element"])[-2:]): hit["lane"] for hit in in_block}, line

    answer = data(f"{line} --element", query)["hits"]
    places = sorted(f"lane {hit['lane']}, {hit['location']} slot {hit['slot']}" for hit in answer)
    assert sorted(texts(page, "#answer li")) == places, line
    assert data(texts(page, "#show-command")[0].removeprefix("opusgen "))["hits"] == answer


@pytest.mark.parametrize(
    "case",
    [
        ("mfma_f32_32x32x8f16", "gfx942", "B"),
        ("mfma_f32_4x4x4f16", "gfx90a", "D"),
        ("mfma_f64_16x16x4f64", "gfx942", "C"),
        ("smfmac_f32_32x32x32_bf16", "gfx950", "A"),
        ("smfmac_f32_16x16x32_f16", "gfx942", "index", None, 3),
        ("swmmac_f32_16x16x32_f16_w64", "gfx1201", "index", None, 2),
        ("mfma_scale_f32_16x16x128_f8f6f4", "gfx950", "A", ("fp6", "fp8")),
        ("v_mfma_f32_32x32x64_f8f6f4", "gfx950", "B", ("bf8", "fp4")),
        ("mfma_scale_f32_32x32x64_f8f6f4", "gfx950", "scale_B", None, 2),
        ("wmma_scale16_f32_16x16x128_f8f6f4", "gfx1250", "scale_A", None, 1),
        ("wmma_i32_16x16x16_iu4_w64", "gfx1100", "A"),
        ("wmma_f16_16x16x16_f16_w32", "gfx1100", "D", None, 1),
    ],
    ids=lambda case: f"{case[0]}-{case[2]}",
)
def test_each_kind_of_operand_is_where_show_says(page, case):
    check_against_show(page, *case)


@pytest.mark.exhaustive
@pytest.mark.parametrize("row", MODEL.matrix.instructions, ids=lambda row: row.name)
def test_every_operand_is_where_show_says(page, row):
    arch = [arch.name for arch in MODEL.archs.values() if row.runs_on(arch)][-1]
    for title, operand in data(f"show {row.name} --arch {arch}")["operands"].items():
        several = title in "AB" and len(operand["dtypes"]) > 1
        for dtypes in [(dtype, dtype) for dtype in operand["dtypes"]] if several else [None]:
            for chosen_set in range(operand["sets"]):
                check_against_show(page, row.name, arch, title, dtypes, chosen_set)


def test_lanes_and_registers_hold_what_show_says(page):
    visit(page, "layout", name="mfma_scale_f32_16x16x128_f8f6f4", a="fp6")
    control(page, "at").fill("lane 17 v1")
    hits = data("show mfma_scale_f32_16x16x128_f8f6f4 --dtype fp6 --operand A --lane 17 --register 1")["hits"]
    assert texts(page, "#answer li") == [f"{hit['element']}: {hit['location']} slot {hit['slot']}" for hit in hits]
    assert texts(page, "#answer li")[0] == "A[1][37]: v[0:1][35:30] slot 5"
    for query, answer in {"A[3][128]": "A has no k = 128", "lane 64": "lanes go from 0 to 63", "Q[1]": "Write"}.items():
        control(page, "at").fill(query)
        assert answer in page.inner_text("#answer") and not texts(page, ".pinned")


def test_narrow_operands_take_half_the_cycles(page):
    """By the CDNA4 guide, this takes 32 cycles if A or B has 8 bits, and otherwise 16."""
    for dtype, cycles in {"": "32 (16)", "fp8": "32", "fp4": "16"}.items():
        visit(page, "matrix", q="v_mfma_scale_f32_16x16x128", arch="gfx950", dtype=dtype)
        assert texts(page, "#instructions .has") == [cycles]
    visit(page, "matrix", q="v_mfma_scale_f32_16x16x128 f4", arch="gfx950")
    page.click("#instructions th a")
    expect(page.locator("#facts")).to_contain_text("16, or 4096 operations")
    control(page, "b").select_option("fp8")
    assert "32, or 2048 operations" in page.inner_text("#facts")


def test_pointing_links_element_and_lane_and_a_click_pins_them(page):
    """By the CDNA3 guide, D[i][j] of a 32x32 result is in lane 32 * (i / 4 % 2) + j, register 4 * (i / 8) + i % 4."""
    visit(page, "layout", name="mfma_f32_32x32x8f16", operand="D")
    cell(page, "elements", 13, 7).hover()
    assert texts(page, "#answer strong, #answer b") == ["D[13][7] is in", "lane 39, v5"]
    assert texts(page, "#elements .same-lane") == ["39"] * 16
    assert texts(page, "#registers .pointed") == ["13,7"] and is_on_screen(cell(page, "registers", 39, 5))
    cell(page, "elements", 13, 7).click()
    cell(page, "registers", 34, 14).hover()
    assert page.url.endswith("at=D[13][7]&operand=D") and texts(page, "#answer b") == ["lane 39, v5"]
    assert "pointed" in cell(page, "elements", 30, 2).get_attribute("class")
    cell(page, "elements", 13, 7).click()
    assert "at=" not in page.url and not texts(page, ".pinned")


@pytest.mark.parametrize("window", [WIDE, NARROW], ids=["wide", "narrow"])
def test_the_keyboard_reaches_every_element_and_the_answer_stays_on_screen(page, window):
    page.set_viewport_size(window)
    visit(page, "layout", name="mfma_scale_f32_16x16x128_f8f6f4")
    page.keyboard.press("/")
    page.keyboard.type("b[119][3]")
    for key in ["Tab", "Tab", "Tab", "PageDown", "ArrowDown", "End", "ArrowLeft"]:
        page.keyboard.press(key)
    assert texts(page, "#answer strong, #answer b") == ["B[127][14] is in", "lane 62, v7[31:24]"]
    assert is_on_screen(page.locator("#answer li")) and is_on_screen(cell(page, "elements", 127, 14))
    for key in ["Tab", "ArrowUp"]:
        page.keyboard.press(key)
    assert texts(page, "#answer strong") == ["B[127][13] is in"]
    assert is_on_screen(page.locator("#answer li")) and is_on_screen(cell(page, "registers", 61, 31))
    page.keyboard.press("Escape")
    assert not texts(page, ".pinned")


def test_an_answer_with_two_places_fits_a_narrow_window(page):
    page.set_viewport_size(NARROW)
    visit(page, "layout", name="smfmac_f32_32x32x32_bf16", at="A[3][9]")
    assert texts(page, "#answer b") == ["lane 3, v2[15:0]", "lane 3, v2[31:16]"]
    assert page.eval_on_selector("#answer", "box => box.scrollHeight <= box.clientHeight")


def test_a_click_on_another_set_or_block_shows_that(page):
    visit(page, "layout", name="mfma_scale_f32_16x16x128_f8f6f4", operand="scale_A")
    cell(page, "registers", 2, 3).click()
    assert (control(page, "set").input_value(), texts(page, "#answer b")) == ("3", ["lane 2, v0[31:24]"])
    visit(page, "layout", name="mfma_f32_32x32x1f32", operand="D")
    cell(page, "registers", 2, 16).click()
    assert (control(page, "block").input_value(), texts(page, "#answer strong")) == ("1", ["D[1][0][2] is in"])
    control(page, "block").select_option("0")
    control(page, "operand").select_option("B")
    assert texts(page, "#elements-caption")[0].startswith("B, block 0")


def test_the_view_survives_back_forward_and_a_reload(page):
    def compared(old, new, line):
        expect(page.locator("#diff-command")).to_have_text(f"opusgen diff {old} {new}")
        assert (control(page, "from").input_value(), control(page, "to").input_value()) == (old, new)
        assert line in page.inner_text("#differences")

    visit(page, "matrix")  # its tab leads back to this
    visit(page, "compare")
    page.click("#swap")
    control(page, "to").select_option("gfx1201")
    page.get_by_role("link", name="Instructions").click()
    control(page, "q").press_sequentially("fp16")
    page.reload()
    wait_for_script(page)
    assert control(page, "q").input_value() == "fp16"
    page.go_back()  # a typed word is one step
    expect(control(page, "q")).to_have_value("")
    page.go_back()
    compared("gfx950", "gfx1201", "size 64 -> 32")
    page.go_back()
    compared("gfx950", "gfx942", "bytes 163840 -> 65536")
    page.go_back()
    compared("gfx942", "gfx950", "bytes 65536 -> 163840")
    page.go_forward()
    compared("gfx950", "gfx942", "bytes 163840 -> 65536")


def test_a_mangled_address_gives_a_sane_page(page):
    visit(page, "layout", name="smfmac_f32_32x32x32_bf16", arch="gfx1100", operand="constructor")
    assert "no arch=gfx1100 and no operand=constructor" in page.inner_text("#mistakes")
    assert (control(page, "arch").input_value(), control(page, "operand").input_value()) == ("gfx950", "A")
    chance = random.Random(1)
    keys = shlex.split("q from to arch dtype kind topic name a b operand block set cells at __proto__")
    values = ["", "%", "%E0%A4", "-1", "1", "99", "gfx942", "__proto__", "D[9][9][9]", "lane+1+slot+99", "[", MARKUP]
    for _ in range(30):
        view = chance.choice(["archs", "compare", "matrix", "features", "layout", "layout", "layout", "toString", "%"])
        visit(page, view + "?" + "&".join(f"{key}={chance.choice(values)}" for key in chance.sample(keys, 8)))
        assert len(texts(page, "section:not([hidden])")) == 1
        assert not re.search(r"undefined|NaN|null", page.inner_text("main"))


@pytest.mark.parametrize(
    "words", ["fp16", "float16 sparse", "V_SMFMAC 32x32 bf16", "__builtin_amdgcn_wmma_i32", "e8m0 gfx1251"]
)
def test_the_search_finds_what_list_does(page, words):
    visit(page, "matrix", q=words)
    listed = [row["builtin"].removeprefix("__builtin_amdgcn_") for row in data(f"list {words}")]
    assert texts(page, "#instructions th a") == listed != []


@pytest.mark.parametrize(("old", "new"), [("gfx942", "gfx950"), ("gfx1030", "gfx1201")])
def test_every_mnemonic_of_a_diff_leads_to_its_row(page, old, new):
    visit(page, "compare", **{"from": old, "to": new})
    mnemonics = set(re.findall(r"\b(?:v|ds|s|global)_(?:\w|{.*?})+", output(f"diff {old} {new}")))
    assert set() < mnemonics <= set(texts(page, "#differences a"))
    for mnemonic in mnemonics:
        visit(page, "matrix", q=f"{mnemonic},")
        assert len(texts(page, "[data-view=matrix] tbody tr")) >= (4 if "{" in mnemonic else 1), mnemonic


def test_a_feature_of_a_diff_leads_to_its_meaning(page):
    visit(page, "compare", **{"from": "gfx942", "to": "gfx1201"})
    page.get_by_role("link", name="agprs", exact=True).click()
    expect(page.locator("#capabilities")).to_contain_text("accumulation registers")


def test_filters_narrow_the_instructions(page):
    visit(page, "matrix")
    control(page, "arch").select_option("gfx950")
    assert page.inner_text("#count").startswith("68 of")
    control(page, "kind").select_option("sparse")
    control(page, "dtype").select_option("bf16")
    control(page, "q").fill("32x32x32")
    assert texts(page, "#instructions th a") == ["smfmac_f32_32x32x32_bf16"]


@pytest.mark.parametrize(
    ("product", "row"),
    [
        ("AMD Radeon RX 9060 XT", "gfx1200 RX 9060, RX 9060 XT RDNA4 32/64 64 OCP hardware yes"),
        ("8060s", "gfx1151 8060S RDNA3.5"),
        ("MI100", "gfx908 MI100 CDNA1 64 64 OCP software no"),
    ],
)
def test_a_product_leads_to_its_own_arch(page, product, row):
    visit(page, "archs", q=product)
    assert " ".join(page.inner_text("#arch-rows").split()).startswith(row)
    assert page.inner_text("#arch-count").startswith("1 of")


def test_a_tables_text_stays_text(page):
    places = {
        "archs": ["#arch-rows"],
        "compare?to=gfx960": ["#differences"],
        "layout?name=mfma_f64_16x16x4f64": ["#caution", "#facts"],
        "features": ["#capabilities thead", "#capabilities tbody"],
    }
    for address, selectors in places.items():
        visit(page, address)
        assert all(MARKUP in page.inner_text(selector) for selector in selectors)
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


def test_a_narrow_window_keeps_the_names_of_the_rows(page):
    page.set_viewport_size(NARROW)
    overflowing = "cells => cells.filter(one => one.scrollWidth > one.clientWidth).map(one => one.textContent)"
    for view in ("archs", "compare", "matrix", "layout", "features"):
        visit(page, view)
        assert page.evaluate("document.documentElement.scrollWidth") <= NARROW["width"]
        assert page.eval_on_selector_all("section:not([hidden]) :is(th, td, dd)", overflowing) == []
        if view != "compare":
            box = page.locator("section:not([hidden]) .scroll").first
            box.evaluate("box => { box.scrollLeft = box.scrollWidth; box.scrollIntoView({block: 'end'}); }")
            assert is_on_screen(box.locator("tbody th").nth(2)), view


def test_a_report_of_archs_without_matrix_instructions(page, tmp_path):
    page.goto(write(tmp_path / "r.html", output("report --arch gfx1030 --out -")).as_uri())
    wait_for_script(page)
    for view, text in {"compare": "No difference", "matrix": "No matrix", "layout": "have no matrix"}.items():
        visit(page, view)
        assert text in page.inner_text("main")
