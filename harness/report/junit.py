"""measurement.xml: one JUnit test case a cell, for a CI service to show."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from harness.report import summary, terminal
from harness.report.text import printable
from harness.results import CellResult, Measurement

_NAME = "upgrade-harness"


def render(measurement: Measurement) -> str:
    root = Element("testsuites", name=_NAME)
    suite = SubElement(root, "testsuite", name=_NAME)
    properties = SubElement(suite, "properties")
    for name, value in _properties(measurement):
        _add(properties, "property", name=name, value=value)
    for cell in measurement.cells:
        _add_cell(suite, cell, measurement)
    for missing in measurement.missing:
        _add(_case(suite, missing.store, missing.id), "error", message="missing: the run is incomplete", type="missing")
    for name, kind, message in _about_the_run(measurement):
        _add(_case(suite, _NAME, name), kind, message=message)
    tags = {"tests": "testcase", "failures": "testcase/failure", "errors": "testcase/error"}
    totals = {key: str(len(suite.findall(path))) for key, path in tags.items()}
    totals["time"] = f"{sum(cell.seconds.subject + cell.seconds.harness for cell in measurement.cells):.3f}"
    root.attrib |= totals
    suite.attrib |= totals | {"skipped": str(len(suite.findall("testcase/skipped")))}
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n'


def _properties(measurement: Measurement) -> Iterator[tuple[str, str]]:
    yield from summary.versions(measurement).items()
    for name, made in summary.stores(measurement).items():
        yield f"store {name}", f"{summary.sources(measurement, name)}. {made}".strip()
    yield from ((f"not run {number}", line) for number, line in enumerate(summary.not_run(measurement), 1))


def _about_the_run(measurement: Measurement) -> Iterator[tuple[str, str, str]]:
    """What makes a run fail when no cell does, so that its file is never all green."""
    for number, found in enumerate((found for found in measurement.findings if found.fails), 1):
        yield f"{found.code} {number}", "failure", f"{found.table or ''}: {found.message}".lstrip(": ")
    if measurement.doubled:
        yield "no cell is doubled", "error", summary.doubles(measurement)
    if measurement.incomplete and not measurement.missing:
        yield "the run is complete", "error", "The run is incomplete: it was cut short."
    if not any(cell.is_judged for cell in measurement.cells):
        yield "a cell was judged", "error", "No cell was judged."
    for number, change in enumerate(measurement.comparison.worse if measurement.comparison else (), 1):
        yield f"worse than the baseline {number}", "failure", f"{change.cell or 'suite'}: {change.what}"


def _add_cell(suite: Element, cell: CellResult, measurement: Measurement) -> None:
    case = _case(suite, cell.store, cell.id, cell.seconds.subject + cell.seconds.harness)
    account = terminal.account(cell)
    if cell.verdict != "pass":
        kind = "failure" if cell.verdict == "fail" else "error"
        if cell.verdict == "unavailable" and cell.engine not in measurement.named_engines:
            kind = "skipped"
        codes = ", ".join(dict.fromkeys(found.code for found in cell.findings if found.fails))
        _add(case, kind, account, message=codes or cell.verdict)
    lines = [
        f"{cell.outcome} on {cell.engine_name} {cell.engine_version or ''}".strip(),
        *([account] if cell.verdict == "pass" and account else []),
        *(f"{name}: {text}" for name, text in summary.trials(cell).items()),
        *([f"statements: {cell.statements.count}"] if cell.statements else []),
        *(f"  {line}" for line in summary.slowest_of(cell)),
    ]
    _add(case, "system-out", "\n".join(lines))


def _case(suite: Element, group: str, name: str, seconds: float = 0) -> Element:
    return _add(suite, "testcase", classname=group, name=name, time=f"{seconds:.3f}")


def _add(parent: Element, tag: str, text: str = "", **attributes: str) -> Element:
    element = SubElement(parent, tag, {name: printable(value) for name, value in attributes.items()})
    element.text = printable(text)
    return element
