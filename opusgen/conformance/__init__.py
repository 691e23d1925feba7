"""The suite behind `opusgen test`: every table row is compiled, inspected and run."""
