"""The shape of a case in the tables of faults and of correct upgrades, and the one runner for them."""

from dataclasses import dataclass, field

import pytest

from support.lab import ENGINES, codes, in_dialect

REPLAY = "the fresh install replays the old schema and the upgrade"
TENANT = '[tenant]\ncolumn = "org"\n'


@dataclass
class Case:
    name: str
    old: str
    upgrade: str
    findings: set = field(default_factory=set)  # every error and warning, as "code table"
    engines: tuple = ENGINES
    fresh: str | None = None
    suite: str = ""
    proof: tuple | None = None  # a query on the upgraded store, and the rows that show the fault is real
    says: str = ""
    ledger: bool = True


def each(cases):
    pairs = [pytest.param(case, engine, id=f"{case.name}-{engine}") for case in cases for engine in case.engines]
    return pytest.mark.parametrize(("case", "engine"), pairs)


def judge(lab, case, engine):
    schema = "".join(f"{line}\n" for line in case.old.splitlines() if not line.strip().startswith(("INSERT", "DELETE")))
    fresh = schema + case.upgrade if case.fresh == REPLAY else case.fresh
    lab.suite(engine, case.old, case.upgrade, fresh, case.suite, case.ledger)
    runs = lab.cells()
    story = "\n".join(f"{found.code}: {found.message}" for run in runs for found in run.result.findings)
    assert set().union(*(codes(run.result) for run in runs)) == case.findings, story
    assert case.says in story
    assert "hunter2" not in story
    if case.proof:
        query, rows = case.proof
        assert lab.run(runs[-1].upgraded.main, in_dialect(query, engine)) == rows
    return [run.result for run in runs]


def judge_fault(lab, case, engine):
    results = judge(lab, case, engine)
    has_error = any(found.severity == "error" for result in results for found in result.findings)
    assert ("fail" in {result.verdict for result in results}) == has_error


def judge_correct(lab, case, engine):
    """It gives no error, nor even a warning."""
    assert {result.verdict for result in judge(lab, case, engine)} == {"pass"}
