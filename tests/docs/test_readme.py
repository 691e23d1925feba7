"""The README's row and its C++ are quoted from the tables and from the header."""

from tests.support.manual import follow
from tests.support.pages import examples
from tests.support.paths import ROOT


def test_the_row_becomes_the_cxx_that_is_shown(tmp_path):
    row, cxx, _ = examples("README.md", heading="Update a table")
    assert row.text in (ROOT / "specs/matrix/mfma.yaml").read_text()
    header = " ".join((ROOT / "generated/all/opus/opus.hpp").read_text().split())
    assert [part for part in cxx.text.split("...") if " ".join(part.split()) not in header] == []
    assert follow("README.md", "Update a table", tmp_path) == [0]
