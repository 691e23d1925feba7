"""The manual's pages, taken apart into code blocks, headings and links."""

import re
from typing import NamedTuple

from tests.support.paths import ROOT

TUTORIAL = sorted(ROOT.glob("docs/tutorial/*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md")), *TUTORIAL]

_FENCE = r"^ *```(?P<language>\w*)\n(?P<text>.*?)^ *```$"


class Block(NamedTuple):
    page: str
    heading: str
    language: str
    text: str

    def __str__(self):
        return f"{self.page}#{anchor(self.heading)}"


def anchor(heading):
    """As GitHub spells it."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def blocks(page):
    heading = ""
    for found in re.finditer(rf"{_FENCE}|^#+ (?P<heading>[^\n]*)", page.read_text(), re.MULTILINE | re.DOTALL):
        if found["heading"]:
            heading = found["heading"]
        else:
            yield Block(page.name, heading, found["language"], found["text"])


def examples(page, language=None, heading=None):
    """The blocks of a page, or those of one language or section."""
    found = blocks(next(path for path in PAGES if path.name == page))
    return [block for block in found if language in (None, block.language) and heading in (None, block.heading)]


def _prose(page):
    return re.sub(_FENCE, "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    return set(map(anchor, re.findall(r"^#+ (.*)", _prose(page), re.MULTILINE)))


def relative_links(page):
    return re.findall(r"\]\((?!\w+:)([^)]+)\)", re.sub(r"`[^`\n]*`", "", _prose(page)))


def inline_code(page):
    return re.findall(r"`([^`]*)`", _prose(page))
