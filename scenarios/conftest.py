import pytest

BY_DAY = ("fixture-17.0.0-upgraded", "single", "sqlite")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """By day, the scenarios of any store make clones of only one bundled cell."""
    for item in items:
        if item.path.name == "test_any_store.py" and {"store", "upgraded"} & set(item.fixturenames):
            cell = item.callspec.params["harness_cell"]
            is_bundled = getattr(cell, "store", "").startswith(("fixture-", "fresh"))
            if is_bundled and (cell.store, cell.posture, cell.engine) != BY_DAY:
                item.add_marker(pytest.mark.nightly)
