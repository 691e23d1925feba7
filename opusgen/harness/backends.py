"""Decides where a launch runs."""

from opusgen.harness.launch import Launch, LaunchResult


def run_launch(launch: Launch, backend: str | None) -> LaunchResult:
    from opusgen.harness import emulator

    return LaunchResult("emulator", emulator.run(launch))
