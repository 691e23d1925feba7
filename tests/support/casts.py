"""Builds many casts in one file and checks each in the emulator."""

from opusgen.conformance.cast_trial import CastTrial
from opusgen.model import load_model
from tests.support.kernels import build_kernels

MODEL = load_model()
DTYPES = MODEL.dtypes
CONVERT = "#include <opus/convert.hpp>\n"


def trial(source, result, length, **forms):
    return CastTrial(DTYPES[result], DTYPES[source], length, **forms)


def build_trials(trials, arch, **options):
    return build_kernels(CONVERT + "".join(f"KERNEL {t.name}{t.definition}" for t in trials), arch, **options)


def failures(trials, arch, **options):
    trials = list(dict.fromkeys(trials))
    module = build_trials(trials, arch, **options)
    found = []
    for each in trials:
        try:
            each.check(module.kernel(each.name), MODEL.arch(arch))
        except AssertionError as failure:
            found.append(str(failure))
    return found
