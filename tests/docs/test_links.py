import re

import pytest

from opusgen.cli import main
from tests.support.pages import PAGES, anchors, relative_links
from tests.support.paths import ROOT


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    def is_broken(link):
        file, _, anchor = link.partition("#")
        target = page.parent / (file or page.name)
        return not target.exists() or (anchor and anchor not in anchors(target))

    assert list(filter(is_broken, relative_links(page))) == []


def test_the_readme_leads_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in relative_links(ROOT / "README.md")}
    assert set(ROOT.glob("docs/**/*.md")) - linked == set()


def test_every_command_is_listed():
    first_cells = re.findall(r"^\|[^|]*", (ROOT / "docs/commands.md").read_text(), re.MULTILINE)
    assert set(main.list_commands(None)) - set(re.findall(r"`(.*?)`", "".join(first_cells))) == set()
