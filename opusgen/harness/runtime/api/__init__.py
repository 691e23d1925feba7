"""HIP's calls, by topic. Each module adds its own to `CALLS`."""

from opusgen.harness.runtime.api import allocation, copies, devices, errors, functions, launches, modules, streams
from opusgen.harness.runtime.calls import CALLS

__all__ = ["CALLS", "allocation", "copies", "devices", "errors", "functions", "launches", "modules", "streams"]
