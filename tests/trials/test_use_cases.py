"""Using the upgraded database: each fault gives its `use` findings, and its correct twin gives none."""

import pytest
from support.lab import in_dialect
from support.use_cases import CASES, use

# By day a case runs on the first of its engines, and its twin only on SQLite. The rest run by night.
# These show how each engine reports an error, so by day they run on all.
ON_ALL_BY_DAY = {
    "a trigger writes to a dropped table on INSERT, with none",
    "a trigger leaves out a new NOT NULL column",
    "a new check refuses what a trigger always writes",
    "new guards refuse every write",
}


def each(cases, are_twins=False):
    pairs = []
    for case in cases:
        for engine in case.engines:
            is_by_day = engine == case.engines[0] or case.name in ON_ALL_BY_DAY
            if are_twins and case.twin:
                is_by_day = engine == "sqlite"
            marks = () if is_by_day else pytest.mark.nightly
            pairs.append(pytest.param(case, engine, id=f"{case.name}-{engine}", marks=marks))
    return pytest.mark.parametrize(("case", "engine"), pairs)


@each([case for case in CASES if case.findings])
def test_fault(lab, case, engine):
    run, found, story = use(lab, case, engine, case.upgrade)
    assert found == set(case.findings.split(", ")), story
    assert case.says in story
    assert run.result.verdict == "fail"
    if case.fails:
        with pytest.raises(run.upgraded.main.engine.errors):
            lab.run(run.upgraded.main, in_dialect(case.fails, engine))


@each([case for case in CASES if case.twin or not case.findings], are_twins=True)
def test_correct_upgrade(lab, case, engine):
    _, found, story = use(lab, case, engine, case.upgrade + (case.twin or ""))
    assert found == set(), story
