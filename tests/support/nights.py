"""For tables of cases that are too long to run on every engine at every commit."""

import pytest


def each_by_night(cases):
    """A case runs on its first engine at every commit, and on the others nightly."""
    pairs = [
        pytest.param(case, engine, id=f"{case.name}-{engine}", marks=[pytest.mark.nightly] if later else [])
        for case in cases
        for later, engine in enumerate(case.engines)
    ]
    return pytest.mark.parametrize(("case", "engine"), pairs)
