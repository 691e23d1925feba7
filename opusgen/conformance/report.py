"""Presents outcomes as text and as JUnit XML."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from xml.etree import ElementTree

from opusgen.conformance.runner import Outcome

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_SHOWN_FAILURE_LINES = 12


def text_report(outcomes: Sequence[Outcome]) -> Iterator[str]:
    """A line for each row, then the failures in detail, then the totals."""
    width = max(len(outcome.id) for outcome in outcomes)
    for outcome in outcomes:
        yield f"{_verdict(outcome):<8}{outcome.id:<{width}}  {_stages(outcome)}"
    for outcome in outcomes:
        if outcome.failure:
            detail = "\n".join(outcome.failure.splitlines()[:_SHOWN_FAILURE_LINES])
            yield f"\n{outcome.id}:\n{textwrap.indent(detail, '    ')}"
    backends = Counter(outcome.ran_on for outcome in outcomes)
    verdicts = Counter(map(_verdict, outcomes))
    yield f"\n{backends['emulator']} ran on the emulator, {backends['gpu']} on a GPU"
    yield f"{verdicts['passed']} passed, {verdicts['FAILED']} failed, {verdicts['skipped']} skipped"


def junit_report(outcomes: Sequence[Outcome]) -> bytes:
    """A test suite for each arch, whose outcomes must stand together."""
    root = ElementTree.Element("testsuites", _totals(outcomes), name="opusgen")
    for arch, group in groupby(outcomes, key=lambda outcome: outcome.arch):
        members = list(group)
        suite = ElementTree.SubElement(root, "testsuite", _totals(members), name=arch)
        for outcome in members:
            case = ElementTree.SubElement(
                suite, "testcase", classname=f"{arch}.{outcome.table}", name=outcome.name, time=f"{outcome.seconds:.3f}"
            )
            if failure := _NOT_IN_XML.sub("?", outcome.failure):
                ElementTree.SubElement(case, "failure", message=failure.splitlines()[0]).text = failure
            elif outcome.skipped:
                ElementTree.SubElement(case, "skipped", message=outcome.skipped)
            ElementTree.SubElement(case, "system-out").text = _stages(outcome)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def _verdict(outcome: Outcome) -> str:
    return "FAILED" if outcome.failure else "skipped" if outcome.skipped else "passed"


def _stages(outcome: Outcome) -> str:
    if not outcome.compiled:
        return outcome.skipped or "did not compile"
    found = {True: "instruction found", False: "instruction missing", None: "no instruction expected"}[outcome.found]
    ran = f"ran on {outcome.ran_on}" if outcome.ran_on else "did not run"
    return ", ".join(filter(None, ["compiled", found, ran, outcome.skipped]))


def _totals(outcomes: Sequence[Outcome]) -> dict[str, str]:
    verdicts = Counter(map(_verdict, outcomes))
    return {"tests": str(len(outcomes)), "failures": str(verdicts["FAILED"]), "skipped": str(verdicts["skipped"])}
