"""The scenarios need only the installed plugin. The harness's own tests also run pytest inside pytest."""

import gc

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["pytester"]
collect_ignore = ["benchmarks"]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
gc.set_threshold(50_000)


# By day, the bundled suite runs under these postures. Its two walled ones, `group` and `isolated`, differ little.
POSTURES_BY_DAY = {"postgres": ("single", "group"), "mysql": ("single",), "libsql": ("single",)}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        params = getattr(getattr(item, "callspec", None), "params", {})
        cell = params.get("harness_cell") or getattr(item, "cell", None)
        if getattr(cell, "engine_name", "") in POSTURES_BY_DAY and not _runs_by_day(item, cell):
            item.add_marker(pytest.mark.nightly)


def _runs_by_day(item, cell):
    """A scenario that needs a clone is slow, and runs only on PostgreSQL, unless it asks for more."""
    if cell.posture not in POSTURES_BY_DAY[cell.engine_name]:
        return False
    if not {"store", "upgraded"} & set(getattr(item, "fixturenames", ())):
        return True
    has_posture = cell.posture == "single" or item.get_closest_marker("posture")
    return has_posture and (cell.engine_name == "postgres" or item.get_closest_marker("engine"))
