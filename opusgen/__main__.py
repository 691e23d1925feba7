"""The process around the `opusgen` command. It imports nothing slow before it is ready for Ctrl-C."""

import gc
import sys

# Imports and tables make many objects and no garbage. At Python's usual 700, walking them is a fifth of a command.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        from opusgen import cli

        cli.main(prog_name="opusgen")
    except KeyboardInterrupt:  # once click runs, it says the same itself
        sys.exit("\nAborted!")
    finally:
        gc.freeze()  # or Python walks every object once more as it ends


if __name__ == "__main__":
    main()
