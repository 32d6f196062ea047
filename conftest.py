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


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """By day, a scenario that needs a clone runs on SQLite, and on PostgreSQL under one posture."""
    for item in items:
        cell = getattr(getattr(item, "callspec", None), "params", {}).get("harness_cell")
        if not hasattr(cell, "engine_name") or not {"store", "upgraded"} & set(item.fixturenames):
            continue
        has_posture = cell.posture == "single" or (cell.posture == "group" and item.get_closest_marker("posture"))
        has_engine = cell.engine_name == "postgres" or item.get_closest_marker("engine")
        if cell.engine_name != "sqlite" and not (has_engine and has_posture):
            item.add_marker(pytest.mark.nightly)
