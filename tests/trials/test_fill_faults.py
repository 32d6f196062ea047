"""Each fault passes on its store as it is, and is found with generated rows. Its fix passes with them too."""

import pytest
from support.lab import codes
from support.row_faults import FAULTS

BY_DAY = {
    ("a backfill from a parent's NULL", "postgres"),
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
def test_a_fault_is_found_with_its_witness_and_its_line_to_paste(lab, fault, engine):
    result = judged(lab, fault, engine, fault.faulty, fill=True)
    story = "\n".join(f"{found.message}\n{found.witness}" for found in result.findings)
    failing = [found for found in result.findings if found.fails]
    assert (errors(result), all(found.generated for found in failing)) == ({fault.finding}, True), story
    found = failing[0]
    assert fault.says in found.message, story
    assert 1 <= found.witness.count("INSERT INTO") <= 3, story

    assert_lines_to_paste_rule_it_out(lab, fault, engine, failing)
    assert_witness_shows_it(lab, fault, engine, found)


def assert_lines_to_paste_rule_it_out(lab, fault, engine, failing):
    """It may take a second round, such as for the dates after 2038 once those before 1970 are ruled out."""
    assert all(found.rule for found in failing) == fault.has_rule
    lines = []
    for _ in range(3 if fault.has_rule else 0):
        lines += [found.rule for found in failing]
        suite = lab.suite(engine, fault.old, fault.faulty, more=fault.suite)
        suite.write_text(f"generate = [{', '.join(lines)}]\n{suite.read_text()}")
        (run,) = lab.cells(fill=True)
        if not (failing := [found for found in run.result.findings if found.fails]):
            assert run.result.trials["fill"].data.rows >= 3
            return
    assert not fault.has_rule, (lines, failing)


def assert_witness_shows_it(lab, fault, engine, found):
    lab.suite(engine, fault.old, fault.faulty, more=fault.suite)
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
