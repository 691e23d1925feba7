"""Starts a program on the stand-in runtime, and answers the calls of each of its threads."""

import functools
import os
import re
import subprocess
import tempfile
import threading
import traceback
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from opusgen.errors import OpusgenError
from opusgen.harness.faults import KernelFault
from opusgen.harness.runtime.api import CALLS
from opusgen.harness.runtime.channel import Channel, HungUp
from opusgen.harness.runtime.entries import NAMES
from opusgen.harness.runtime.process import Caller, Device, Process
from opusgen.harness.runtime.status import HostFault, Refused, Status
from opusgen.harness.source_lines import SourceLine, find_source_lines


class Server:
    """One run. `stops` holds each reason, other than a fault, for which a process was ended."""

    def __init__(self, device: Device) -> None:
        self.stops: list[str] = []
        self._device = device
        self._faults = device.launcher.faults
        self._processes: dict[tuple[int, int], Process] = {}

    def run(self, executable: str, words: Sequence[str], library: Path) -> int:
        """Run the program to its end, and give its status as `subprocess` does."""
        with tempfile.TemporaryDirectory(prefix="opusgen-") as name:
            folder = Path(name)
            (folder / "libamdhip64.so").symlink_to(library)
            os.mkfifo(folder / "door")
            door = os.open(folder / "door", os.O_RDWR)  # as a writer too, so that it stays open between visitors
            threading.Thread(target=self._admit, args=(folder, door), daemon=True).start()
            auditors = filter(None, [str(folder / "libamdhip64.so"), os.environ.get("LD_AUDIT")])
            settings = {"OPUSGEN_RUNTIME": name, "LD_AUDIT": ":".join(auditors)}
            with subprocess.Popen(words, executable=executable, env=os.environ | settings, close_fds=False) as program:
                try:
                    return program.wait()
                finally:
                    program.kill()
                    os.write(door, b"\n")

    def _admit(self, folder: Path, door: int) -> None:
        with os.fdopen(door) as visitors:
            while name := visitors.readline().strip():
                threading.Thread(target=self._serve, args=(folder, name), daemon=True).start()

    def _serve(self, folder: Path, name: str) -> None:
        lineage, pid, _ = map(int, name.split("-"))
        pipes = folder / f"{name}.requests", folder / f"{name}.calls"
        for pipe in pipes:
            with suppress(FileExistsError):  # whichever side comes first makes it
                os.mkfifo(pipe, 0o600)
        with suppress(HungUp, BrokenPipeError), pipes[0].open("wb") as requests, pipes[1].open("rb") as calls:
            channel = Channel(requests, calls, pid)
            with self._device.busy:
                caller = Caller(self._process(lineage, pid), channel)
            while True:
                number, caller.site = channel.receive("2Q")
                caller.name, caller.launched = NAMES[number], None
                with self._device.busy:
                    result = self._answer(caller)
                if result is None:
                    return channel.stop()
                channel.finish(result)

    def _process(self, lineage: int, pid: int) -> Process:
        if (lineage, pid) not in self._processes:
            parent = next((process for (kin, _), process in self._processes.items() if kin == lineage), None)
            self._processes = {key: kept for key, kept in self._processes.items() if Path(f"/proc/{key[1]}").exists()}
            self._processes[lineage, pid] = Process(self._device, dict(parent.registered) if parent else {})
        return self._processes[lineage, pid]

    def _answer(self, caller: Caller) -> int | None:
        """What the call returns, or None to end the program."""
        known = len(self._faults.faults)
        result = None
        try:
            result = self._result(caller)
        except KernelFault:
            pass  # it is in the log
        except HungUp:
            raise
        except OpusgenError as error:
            self.stops.append(f"{error}\n  in {caller.name}, called at {_place(caller, caller.site)}")
        except Exception:  # or the program would wait for ever
            self.stops.append(traceback.format_exc())
        for fault in self._faults.faults[known:]:
            fault.notes += _circumstances(caller, fault)
        return result

    def _result(self, caller: Caller) -> int:
        if caller.name not in CALLS:
            raise OpusgenError(f"opusgen exec lacks {caller.name}")
        is_chevron = bool(caller.launch_site)  # such a launch has no status for the program to look at
        try:
            return CALLS[caller.name].run(caller)
        except Refused as refusal:
            caller.last_error = refusal.status
            if is_chevron and caller.channel not in self._device.unnoticed:
                note = f"the launch at {_place(caller, caller.site)} did not run ({refusal.status.text})"
                self._device.unnoticed[caller.channel] = f"{note}, and the program never called hipGetLastError"
        except HostFault as found:
            identity = found.kind, caller.name, caller.site
            if not self._faults.repeat(identity, 1):
                fault = KernelFault(found.kind, found.problem)
                fault.source = _source(caller, caller.site)
                self._faults.add(fault, identity)
            caller.last_error = Status.InvalidValue
        return caller.last_error


def _circumstances(caller: Caller, fault: KernelFault) -> list[str]:
    """The call behind a fault, and the calls that made and freed the memory that it names."""
    subject = f"{caller.launched.cxx_name}, launched" if caller.launched else f"{caller.name}, called"
    notes = [f"in {subject} at {_place(caller, caller.site)}"]
    if named := re.search(r"allocation \d+ ", fault.problem):
        for found in caller.process.memory.allocations:
            if found.name.startswith(named[0]):
                freed = "" if found.freed_at is None else f" and freed at {_place(caller, found.freed_at)}"
                notes.append(f"{named[0]}was made at {_place(caller, found.made_at)}{freed}")
    return notes


def _source(caller: Caller, site: int) -> SourceLine | None:
    file, address = caller.channel.locate(site - 1)  # a return address may belong to the next line
    return _line_in(file.resolve(), address)


@functools.cache
def _line_in(file: Path, address: int) -> SourceLine | None:
    return find_source_lines(file, [address]).get(address)


def _place(caller: Caller, site: int) -> str:
    return str(_source(caller, site) or "an unknown line (build with -gline-tables-only)")
