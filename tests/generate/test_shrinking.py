"""Shrinking finds exactly the items that a fault needs, in few tests."""

from hypothesis import given
from hypothesis import strategies as st

from harness.generate.shrinking import shrinking

ITEMS = range(1024)


@given(st.sets(st.sampled_from(ITEMS), min_size=1, max_size=3), st.sets(st.sampled_from(ITEMS)))
def test_the_needed_items_are_left_whatever_the_guess(needed, guess):
    tests = []

    def shows(items):
        tests.append(items)
        return needed <= set(items)

    steps = list(shrinking(list(ITEMS), shows, [sorted(guess)]))
    assert all(needed <= set(step) for step in steps)
    assert list(steps[-1]) == sorted(needed)
    assert len(tests) <= 1 + 11 * len(needed)
