import shutil

import pytest

from tests.support.paths import ROOT


@pytest.fixture
def tables(tmp_path):
    """A copy of specs/ to edit."""
    return shutil.copytree(ROOT / "specs", tmp_path / "specs")
