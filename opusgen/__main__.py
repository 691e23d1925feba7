"""The process around the `opusgen` command. It imports nothing slow before it is ready for Ctrl-C."""

import gc
import sys

_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # importing makes many objects and little garbage


def main() -> None:
    """Run the command line."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        if sys.argv[1:2] == ["compile"] and sys.argv[2:] and not sys.argv[2].startswith("-"):
            from opusgen.precompile.launcher import launch  # a build runs it for each file, and it needs no click

            launch(sys.argv[2:])
        from opusgen import cli

        cli.main(prog_name="opusgen")
    except KeyboardInterrupt:  # once click runs, it says the same itself
        sys.exit("\nAborted!")
    finally:
        gc.freeze()  # or Python looks through all of them again as it exits


if __name__ == "__main__":
    main()
