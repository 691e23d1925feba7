"""Does what a launch will need while the compiler runs, for a caller that is about to launch."""

import importlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Thread

from opusgen.harness.compiler import Job
from opusgen.harness.contracts import cache_twin


@contextmanager
def preparing_launch(job: Job) -> Iterator[None]:
    """Loads the emulator and builds the twin during the block. Each is done again later if it fails here."""
    tasks = [lambda: cache_twin(job), lambda: importlib.import_module("opusgen.emulator")]
    threads = [Thread(target=_quietly, args=[task], daemon=True) for task in tasks]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        for thread in threads:
            thread.join()


def _quietly(task: Callable[[], object]) -> None:
    with suppress(Exception):
        task()
