"""The answers of `archs`, `diff`, `list` and `show` as one HTML page."""
