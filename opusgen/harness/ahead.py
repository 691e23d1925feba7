"""Compiles in a process of its own, while this one loads what a launch needs. Each takes about as long as the other."""

import importlib
import os
import pickle
from contextlib import suppress

from opusgen.errors import OpusgenError
from opusgen.harness.compiler import Build, Job
from opusgen.harness.twin_code import twin_if_expected


def build_for_launch(job: Job) -> Build:
    """Also builds the twin, if the source has needed one before."""
    if job.last():
        return Build(job, job.compile())
    reading, writing = os.pipe()
    child = os.fork()  # a thread would wait for the interpreter's lock after each of its many system calls
    if child == 0:
        try:
            with os.fdopen(writing, "wb") as pipe:
                os.close(reading)
                pickle.dump(_outcome(job), pipe)
        finally:
            os._exit(0)
    os.close(writing)
    try:
        with os.fdopen(reading, "rb") as pipe:
            for module in ("opusgen.harness.module", "opusgen.emulator"):
                importlib.import_module(module)
            answer = pipe.read()
    finally:
        with suppress(ChildProcessError):  # where SIGCHLD is ignored
            os.waitpid(child, 0)
    with suppress(EOFError, pickle.UnpicklingError):
        outcome: Build | OpusgenError = pickle.loads(answer)
        if isinstance(outcome, OpusgenError):
            raise outcome
        return outcome
    return Build(job, job.compile())  # whatever stopped the child then shows here


def _outcome(job: Job) -> Build | OpusgenError:
    from concurrent.futures import ThreadPoolExecutor  # only the child waits for it

    with ThreadPoolExecutor(1) as pool:
        twin = pool.submit(twin_if_expected, job)
        try:
            return Build(job, job.compile(), twin.result())
        except OpusgenError as error:
            return error
