"""Made-up results, for the tests of the reports."""

from dataclasses import replace

from harness.results import (
    CellResult,
    Census,
    Coverage,
    Crash,
    Drift,
    Finding,
    KillPoint,
    Measurement,
    Race,
    Statements,
    StepResult,
    TableCensus,
    TimedStatement,
    status_of,
    verdict_of,
)
from harness.trials.released import with_sections

LOST = Finding("rows.lost", "error", "orders", "2 rows lost: id=7, id=9")
TRIALS = {
    "crash": Crash(
        "timed",
        140,
        (KillPoint(3, "ALTER TABLE orders", "recovered"), KillPoint(77, "DROP INDEX i", "retry-failed", "no index i")),
        seed=4711,
    ),
    "race": Race("wire", (0, 1), both_looked=True),
    "statements": Statements(312, (TimedStatement("UPDATE orders SET org = ?", 1.25),)),
}


def census(null_rows, table="orders"):
    orders = TableCensus(50, "nullable" if null_rows else "not-null", null_rows)
    return Census.of({table: orders, "settings": TableCensus(3)})


def cell(store="v1", posture="single", engine="sqlite", *, findings=(), **changes):
    made = CellResult(
        *(store, posture, engine, "recorded", "upgraded", verdict_of(findings), census(40), census(0), Drift(1, 0, 0)),
        findings=tuple(findings),
        coverage=Coverage(1, 1),
        compared_with_fresh=True,
        steps=(StepResult("upgrade", 0, "Applied 0042.\n"),),
        engine_version="3.40.1",
        differences_before=8,
    )
    return replace(made, **changes)


def unavailable(store="v1", posture="single", engine="mysql"):
    why = Finding("run.unavailable", "error", None, "No server could be had.")
    return CellResult(store, posture, engine, "ported", "not-run", "unavailable", findings=(why,))


def run(*cells, **changes):
    stores = {each.store: "Recorded from the release." for each in cells}
    made = with_sections(replace(Measurement(1, cells, "0.1.0", "org", stores, subject_version="shop 2.0"), **changes))
    return replace(made, exit_status=status_of(made))


def all_text(text):
    """A run in which every text that a store or a subject can choose is this one."""
    findings = [
        Finding("rows.lost", "error", text, text),
        Finding("drift.column-extra", "error", text, text, text),
        Finding("coverage.untested", "note", text, text),
    ]
    named = cell(
        *(text, text),
        findings=findings,
        before=census(1, text),
        after=census(0, text),
        steps=(StepResult(text, 1, text),),
        engine_version=text,
        crash=Crash("wire", 1, (KillPoint(1, text, "retry-failed", text),)),
        statements=Statements(1, (TimedStatement(text, 1),)),
    )
    return run(named, cell(), stores={text: text}, subject_version=text, tenant_column=text, no_dump=(text,))
