from opusgen.cli import main

main(prog_name="opusgen")
