"""Examples at the end of a command's help."""


def examples(*lines: str) -> str:
    """An epilog that click does not wrap."""
    return "\b\nExamples:\n" + "\n".join(f"  opusgen {line}" for line in lines)
