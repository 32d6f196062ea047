"""Each fault passes on its store as it is, and is found with generated rows. Its fix passes with them too."""

import pytest
from support.lab import codes
from support.row_faults import FAULTS

BY_DAY = {
    ("a backfill from a parent's NULL", "postgres"),
    ("three bytes a character", "mysql"),
    *((name, "sqlite") for name in ("a unique that is blind to case", "a move that cuts one key's value")),
    *((name, "sqlite") for name in ("a join that drops orphans", "a failed step is passed over")),
}
each_fault = pytest.mark.parametrize(
    ("fault", "engine"),
    [
        pytest.param(
            fault,
            engine,
            id=f"{fault.name}-{engine}",
            marks=() if (fault.name, engine) in BY_DAY else pytest.mark.nightly,
        )
        for fault in FAULTS
        for engine in fault.engines
    ],
)


def judged(lab, fault, engine, upgrade, more="", **options):
    lab.suite(engine, fault.old, upgrade, more=fault.suite + more)
    (run,) = lab.cells(**options)
    return run.result


def errors(result):
    return codes(result, ["error"])


@each_fault
def test_a_fault_is_found_with_a_witness_that_works_as_an_overlay(lab, fault, engine):
    result = judged(lab, fault, engine, fault.faulty, fill=True)
    story = "\n".join(f"{found.message}\n{found.witness}" for found in result.findings)
    failing = [found for found in result.findings if found.fails]
    assert (errors(result), all(found.generated for found in failing)) == ({fault.finding}, True), story
    found = failing[0]
    assert fault.says in found.message, story
    assert 1 <= found.witness.count("INSERT INTO") <= 3, story

    lab.write("old.sql", (lab.folder / "old.sql").read_text() + found.witness)
    (replayed,) = lab.cells()
    if found.code.startswith("drift."):  # without --fill, only a fresh install would show it
        assert not lab.catalog(replayed.upgraded.main).table("t").index(found.object)
    else:
        assert found.code in {each.code for each in replayed.result.findings if each.fails and not each.generated}


@each_fault
def test_its_fix_passes_within_three_more_runs(lab, fault, engine):
    result = judged(lab, fault, engine, fault.fixed, fault.declared, fill=True)
    generated = [found for found in result.findings if found.generated and found.needs_attention]
    assert (errors(result), generated) == (set(), [])
    tried = result.trials["fill"].data
    assert (tried.rows >= 3, tried.set_aside, tried.runs <= 3) == (True, 0, True)


@each_fault
def test_the_lines_to_paste_rule_its_rows_out(lab, fault, engine):
    lines = []
    for _ in range(4):  # such as one line for dates before 1970, and another for those after 2038
        suite = lab.suite(engine, fault.old, fault.faulty, more=fault.suite)
        suite.write_text(f"generate = [{', '.join(lines)}]\n{suite.read_text()}")
        (run,) = lab.cells(fill=True)
        rules = [found.rule for found in run.result.findings if found.fails]
        if not (rules and all(rules)):
            break
        lines += rules
    assert (run.result.verdict, bool(lines)) == (("pass", True) if fault.has_rule else ("fail", False)), (lines, rules)
