"""For tables of cases that are too long to run on every engine at every commit."""

import pytest


def each_by_night(cases):
    """A case runs on SQLite at every commit, and on the other engines nightly."""
    pairs = [
        pytest.param(case, engine, id=f"{case.name}-{engine}", marks=() if engine == "sqlite" else pytest.mark.nightly)
        for case in cases
        for engine in case.engines
    ]
    return pytest.mark.parametrize(("case", "engine"), pairs)
