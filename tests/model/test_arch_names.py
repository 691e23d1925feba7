"""Archs by product, what a near miss is told, and figures that are not inherited."""

import re

import pytest

from opusgen.errors import OpusgenError
from opusgen.model import load_model
from tests.support.cli import write

MODEL = load_model()

# From LLVM's AMDGPUUsage, ROCm's "GPU hardware specifications" and the CDNA5 white paper.
PRODUCTS = {
    "AMD Instinct MI455X": "gfx1250",
    "Radeon RX 9070 GRE": "gfx1201",
    "Radeon RX 9060": "gfx1200",
    "Radeon RX 7900 GRE": "gfx1100",
    "Radeon PRO W7700": "gfx1101",
    "Radeon RX 7700": "gfx1101",
    "Radeon RX 7600 XT": "gfx1102",
    "Radeon 890M": "gfx1150",
    "Radeon RX 6750 XT": "gfx1031",
    "Radeon RX 6600": "gfx1032",
    "Radeon RX 5700 XT": "gfx1010",
    "Radeon Pro W5500": "gfx1012",
}


def refusal(name):
    with pytest.raises(OpusgenError) as caught:
        MODEL.arch(name)
    return str(caught.value).replace(f"'{name}'", "")


def test_products_have_the_archs_that_amd_lists():
    assert {product: MODEL.arch(product).name for product in PRODUCTS} == PRODUCTS


@pytest.mark.parametrize("name", ["RX 7700S", "RX 6800M", "RX 7650", "MI450", "MI2", "gfx1180", "gfx803", "gxf1180"])
def test_a_chip_that_is_only_alike_is_not_suggested(name):
    assert "did you mean" not in refusal(name)


def test_an_abbreviation_is_offered_each_product_with_its_arch():
    assert "did you mean 'PRO W7700' (gfx1101)?" in refusal("W7700")
    assert re.findall(r"'(\w+)' \(gfx942\)", refusal("MI300")) == ["MI300A", "MI300X"]
    assert "did you mean 'gfx1170'?" in refusal("gxf1170")


def test_an_unknown_figure_stays_so_until_a_row_states_it(tmp_path):
    rows = "gfx960: {extends: gfx950, unknown: [lds_banks]}, gfx961: {extends: gfx960}, gfx13-generic: {lds_banks: 8}"
    model = load_model([write(tmp_path / "t.yaml", f"format: 1\narchs: {{{rows}}}")])
    assert [model.arch(name).lds_banks for name in ("gfx960", "gfx961", "gfx1310")] == [None, None, 8]
    with pytest.raises(OpusgenError, match="no source gives the 'simds' of gfx1310"):
        model.arch("gfx1310").figure("simds")
