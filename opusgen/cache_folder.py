"""Where opusgen keeps what it can work out again."""

import os
from pathlib import Path


def cache_folder() -> Path:
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("OPUSGEN_CACHE") or user_cache / "opusgen").absolute()
