"""The commands, each of which `opusgen.cli` imports only when it runs."""
