"""Results as JUnit XML, for CI."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from gateway.replay.result import Result
from gateway.replay.wording import timeline_lines

# XML 1.0 has no way to write these, even escaped.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit_xml(results: Sequence[Result]) -> str:
    verdicts = [result.verdict for result in results]
    suites = Element("testsuites")
    suite = SubElement(
        suites,
        "testsuite",
        name="orderwire replay",
        tests=str(len(results)),
        failures=str(verdicts.count("failed")),
        errors=str(verdicts.count("error")),
        time=f"{sum(result.took_s for result in results):.3f}",
    )
    for result in results:
        file = result.file
        case = SubElement(
            suite, "testcase", classname=str(file.parent), name=file.name, time=f"{result.took_s:.3f}"
        )
        if result.failures:
            fault = SubElement(case, "failure" if result.outcome else "error", message=result.failures[0])
            fault.text = "\n".join(result.failures)
        if result.outcome:
            SubElement(case, "system-out").text = "\n".join(timeline_lines(result.outcome))
    indent(suites)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{_FORBIDDEN.sub("?", tostring(suites, "unicode"))}\n'
