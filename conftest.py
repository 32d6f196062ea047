"""The scenarios need only the installed plugin. The harness's own tests also run pytest inside pytest."""

from hypothesis import HealthCheck, settings

pytest_plugins = ["pytester"]
collect_ignore = ["benchmarks"]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
