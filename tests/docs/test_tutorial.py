"""Follows the tutorial as a reader would: saves each listing, makes each edit and runs each command."""

import re

import pytest

from opusgen.harness import build
from tests.support.manual import follow, save
from tests.support.pages import TUTORIAL, blocks, examples

FOLDER = TUTORIAL[0].parent

# A command exits with 1 where the page shows a fault.
EXIT_CODES = {
    "1-first-kernel.md": [0, 1],
    "2-layouts.md": [0],
    "3-gemm.md": [0, 0, 0, 0, 0, 0],
    "4-debugging.md": [1, 1, 1],
    "5-porting.md": [0, 0, 0, 0, 1, 0, 0, 0],
}


def cells(picture):
    return re.findall(r'class="cell"[^>]*>(\d+)<', (FOLDER / picture).read_text())


@pytest.mark.parametrize("page", TUTORIAL, ids=lambda page: page.stem)
def test_each_step_prints_what_is_shown(page, tmp_path):
    for earlier in TUTORIAL[: TUTORIAL.index(page)]:
        for block in blocks(earlier):
            save(block, tmp_path)
    assert follow(page.name, None, tmp_path) == EXIT_CODES[page.name]
    for picture in tmp_path.glob("*.svg"):
        assert picture.read_text() == (FOLDER / picture.name).read_text(), "draw it again with the page's command"


def test_the_picture_of_strides_shows_the_headers_offsets(tmp_path):
    listing = examples("2-layouts.md", "cpp")[0].text
    layouts = re.findall(r"static_assert\((.*)\(2, 3\) ==", listing)
    offsets = [f"{layout}({row}, {column})" for layout in layouts for row in range(4) for column in range(6)]
    claims = [
        f"static_assert({offset} == {cell});\n" for offset, cell in zip(offsets, cells("strides.svg"), strict=True)
    ]
    (tmp_path / "strides.hip").write_text(listing + "".join(claims))
    assert not build(tmp_path / "strides.hip", "gfx950").warnings


def test_the_picture_of_shares_shows_what_the_kernel_printed():
    (run,) = examples("2-layouts.md", "console")
    assert cells("shares.svg") == [cell for line in run.text.splitlines()[1:] for cell in line.split("|")[0].split()]
