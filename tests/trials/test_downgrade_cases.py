"""Each faulty downgrade gives its findings and is really faulty, and each correct one gives none."""

import pytest
from support.downgrade_cases import CASES, go_down, write_suite


def each(cases):
    params = []
    for case in cases:
        for engine in case.engines:
            marks = () if engine in case.daily else pytest.mark.nightly
            params.append(pytest.param(case, engine, id=f"{case.name}-{engine}", marks=marks))
    return pytest.mark.parametrize(("case", "engine"), params)


@each(case for case in CASES if case.down is not None)
def test_a_faulty_downgrade_is_found(lab, case, engine):
    write_suite(lab, case, engine, case.down)
    _, faults, story = go_down(lab)
    assert faults == set(case.finds.split(", ")), story
    assert case.says in story


@each(case for case in CASES if case.down is not None)
def test_the_fault_is_real(lab, case, engine):
    database = lab.database(engine, case.old + case.up + case.row)
    if case.shows:
        query, rows = case.shows
        assert lab.run(database, case.down + query) == rows
    else:
        with pytest.raises(Exception, match=r"\w") as refusal:
            lab.run(database, case.down)
        assert "syntax" not in str(refusal.value).replace("input syntax", "")


@each(case for case in CASES if case.twin is not None)
def test_a_correct_downgrade_is_quiet(lab, case, engine):
    write_suite(lab, case, engine, case.twin)
    _, faults, story = go_down(lab)
    assert faults == set(), story
