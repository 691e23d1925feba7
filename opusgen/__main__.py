"""The process around the `opusgen` command. It imports nothing slow before it is ready for Ctrl-C."""

import sys


def main() -> None:
    """Run the command line."""
    try:
        from opusgen import cli

        cli.main(prog_name="opusgen")
    except KeyboardInterrupt:  # once click runs, it says the same itself
        sys.exit("\nAborted!")


if __name__ == "__main__":
    main()
