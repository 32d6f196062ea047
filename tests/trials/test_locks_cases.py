"""Each case gets its verdict from a store of three rows, and from one of none."""

import pytest
from support import lock_cases
from support.lock_cases import FEW_ROWS, TABLES

# One for each kind of work and each way of seeing it, with harmless twins.
BY_DAY = (
    *("index", "index-concurrently", "not-null", "proven-not-null", "bigint", "longer-varchar", "backfill-in-block"),
    *("one-batch-under-lock", "vacuum-full", "varchar-past-255-bytes", "varchar-within-255-bytes", "copied-rows"),
)


def check(lab, engine, case, rows):
    lab.suite(engine, TABLES + rows, case.upgrade)
    (run,) = lab.cells(locks=True)
    assert "locks" in run.result.trials, run.result.findings
    errors = [found for found in run.result.findings if found.code.startswith("locks.") and found.fails]
    story = "\n".join(found.message for found in errors)
    assert ", ".join(f"{found.code} {found.table}" for found in errors) == case.errors, story
    assert story.partition(" of item wait")[0] == (case.waiting or "")


@lock_cases.each(by_day=BY_DAY)
def test_a_few_rows_show_who_would_wait(lab, engine, case):
    check(lab, engine, case, FEW_ROWS)


@pytest.mark.nightly
@lock_cases.each()
def test_no_rows_show_the_same(lab, engine, case):
    check(lab, engine, case, "")
